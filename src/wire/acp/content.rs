//! The pieces that prompts, answers and the output of calls are made of.

use serde::{Deserialize, Serialize};

/// One piece of a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ContentBlock {
    Text {
        text: String,
    },
    /// In Base64.
    Image {
        data: String,
    },
    ResourceLink {
        uri: String,
    },
    Resource {
        resource: Resource,
    },
    /// A block of another type or of none, with any text that it has.
    #[serde(untagged)]
    Unknown {
        text: Option<String>,
    },
}

/// A file that comes with its content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resource {
    pub uri: String,
    /// `None` if the content is binary.
    pub text: Option<String>,
}

impl ContentBlock {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// Empty for a block that is not text.
    pub fn as_text(&self) -> &str {
        match self {
            Self::Text { text } => text,
            Self::Unknown { text } => text.as_deref().unwrap_or_default(),
            Self::Image { .. } | Self::ResourceLink { .. } | Self::Resource { .. } => "",
        }
    }
}
