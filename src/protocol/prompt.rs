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
