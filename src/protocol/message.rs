//! What goes to a model, in no provider's format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, Opaque};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User { text: String },
    Assistant { text: String, reasoning: String, calls: Vec<Call>, opaque: Option<Opaque> },
    Tool { call: String, name: String, text: String, ok: bool },
}

#[derive(Clone, Debug, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: Vec<&'a Message>,
}
