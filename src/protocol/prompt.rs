//! The user's side of the conversation. A file format.

use serde::{Deserialize, Serialize};

use super::blob::Image;
use super::file::Seen;

/// What the user said to the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Sent in the middle of a turn, which it does not end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub steering: bool,
    /// What elpis adds for the model, which starts with the date.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub situation: String,
    /// What the user typed, where that was a command which stands for `text`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl Prompt {
    /// What the user typed.
    pub fn typed(&self) -> &str {
        self.command.as_deref().unwrap_or(&self.text)
    }

    /// Whether it only spells out a command that an earlier entry shows.
    pub fn repeats_command(&self) -> bool {
        self.steering && self.command.is_some()
    }
}

/// A file or a text that comes with a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Seen>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}
