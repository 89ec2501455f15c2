//! What goes to a model, in no provider's format.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::blob::{Hash, Image};
use super::reply::{Call, Opaque};

/// A tool, as the model is told of it. It is stored in a `Setup`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

/// One message of a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User { text: String, images: Vec<Image> },
    Assistant { text: String, reasoning: String, calls: Vec<Call>, opaque: Option<Opaque> },
    Tool { call: String, name: String, text: String, ok: bool, images: Vec<Image> },
}

impl Message {
    pub fn user(text: String) -> Self {
        Self::User { text, images: Vec::new() }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::User { text, .. } | Self::Assistant { text, .. } | Self::Tool { text, .. } => {
                text
            }
        }
    }

    pub fn calls(&self) -> &[Call] {
        match self {
            Self::Assistant { calls, .. } => calls,
            Self::User { .. } | Self::Tool { .. } => &[],
        }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User { images, .. } | Self::Tool { images, .. } => images,
            Self::Assistant { .. } => &[],
        }
    }
}

/// An image as it travels in a request.
#[derive(Clone, Debug)]
pub struct ImageData {
    pub media_type: String,
    pub base64: String,
}

/// The content of the images that messages refer to.
pub type ImagesByHash = HashMap<Hash, ImageData>;

/// All that a model is sent for one step.
#[derive(Clone, Debug, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: Vec<&'a Message>,
    pub images: ImagesByHash,
    /// How many of the messages the next prune is expected to leave as they are.
    pub settled: Option<usize>,
    /// The same for all requests that share a prefix.
    pub cache_key: String,
}
