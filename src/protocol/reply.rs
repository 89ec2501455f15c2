//! The model's side of the conversation: a `Reply`, and the `Call`s in it. A file format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tool::CallSummary;
use crate::text;

/// One response of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub model: String,
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Opaque>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    pub stop: Stop,
    pub millis: u64,
    /// In USD, where the price is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Reply {
    /// Its words and its calls, with each argument as plain text.
    pub fn as_text(&self) -> String {
        let mut whole = self.text.clone();
        for call in &self.calls {
            whole += &format!("\n{}", call.name);
            for (name, value) in call.object().as_object().into_iter().flatten() {
                whole += &format!("\n{name}:\n{}", text::of_json(value));
            }
        }
        whole
    }

    /// What the request took, without what it gave.
    pub fn bill(&self) -> Self {
        let Self { usage, millis, cost, .. } = *self;
        Self { model: self.model.clone(), usage, millis, cost, ..Self::default() }
    }

    /// As much of a reply as had come when the user interrupted it. `None` if nothing had.
    pub fn interrupted(text: String, reasoning: String) -> Option<Self> {
        if text.is_empty() && reasoning.is_empty() {
            return None;
        }
        Some(Self { text, reasoning, stop: Stop::Interrupted, ..Self::default() })
    }
}

/// What a provider wants sent back unchanged, such as signed reasoning. Only its origin gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opaque {
    pub origin: String,
    pub data: Value,
}

impl Opaque {
    /// The same without what is bound to the earlier history. Some servers want the field back even
    /// if it is empty, and OpenAI wants to know which phase of its work a message was.
    pub fn voided(&self) -> Self {
        let parts = self.data.as_array().map_or(std::slice::from_ref(&self.data), Vec::as_slice);
        let data = match parts.iter().rev().find_map(|part| part["phase"].as_str()) {
            Some(phase) => serde_json::json!({ "phase": phase }),
            None => Value::Null,
        };
        Self { origin: self.origin.clone(), data }
    }
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    End,
    /// The output cap was reached, so the last call may be cut.
    Length,
    Refusal,
    Interrupted,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    /// What the user typed, where a slash command made the call in the model's place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    #[serde(skip)]
    pub summary: CallSummary,
}

impl Call {
    /// A call whose summary has yet to be worked out.
    pub fn new(id: String, name: String, arguments: String) -> Self {
        Self { id, name, arguments, typed: None, summary: CallSummary::default() }
    }

    /// The arguments as an object; an empty one if they are anything else.
    pub fn object(&self) -> Value {
        match serde_json::from_str(&self.arguments) {
            Ok(Value::Object(arguments)) => Value::Object(arguments),
            Ok(_) | Err(_) => Value::Object(serde_json::Map::new()),
        }
    }
}

/// The tokens of a request and its reply, as the provider counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Includes `cached` and `cache_write`.
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}
