//! What a model is used for, and the prefix of the variables that set it.

use super::layers::Layers;

/// A job for a model. Each reads the variables under its own prefix, such as `CHAT_MODEL`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Answers the user.
    Chat,
    /// Takes the steps that follow tool results, and housekeeping.
    Tool,
    /// Makes vectors for search.
    Embedding,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Tool, Self::Embedding];

    fn name(self) -> &'static str {
        match self {
            Self::Chat => "CHAT",
            Self::Tool => "TOOL",
            Self::Embedding => "EMBEDDING",
        }
    }

    /// The variable that names another prefix for this role.
    pub fn prefix_variable(self) -> String {
        format!("{}_MODEL_KEY_PREFIX", self.name())
    }

    /// The prefix in use, without its `_`. `Model::resolve` reports a malformed choice.
    pub fn prefix(self, layers: &Layers) -> String {
        match layers.text(&self.prefix_variable()) {
            Ok(Some(chosen)) => chosen.trim_end_matches('_').to_ascii_uppercase(),
            Ok(None) | Err(_) => self.name().to_owned(),
        }
    }
}
