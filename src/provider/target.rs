//! A model as it has turned out to be: the settings, what its provider tells, and what it has refused.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{DEFAULT_WINDOW, Model, Thinking};
use crate::protocol::{Message, Opaque, Request, Wire, Word};

/// Ollama reserves memory for the whole window, and a laptop has little.
const OLLAMA_WINDOW: u64 = 32_768;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub sees: Option<bool>,
    pub thinks: Option<bool>,
    /// It takes an effort level rather than a budget.
    pub adaptive: Option<bool>,
    /// It is Ollama behind another protocol, which cannot set the window.
    pub truncates: bool,
    pub quirks: BTreeSet<Quirk>,
}

/// A way of wording requests that a server has asked for by refusing one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    NoTemperature,
    NoUsageOption,
    NoCacheHints,
    OtherCap,
    NoSummary,
    AlwaysEcho,
    NoEcho,
    OtherThinking,
    NoThinking,
    NoImages,
    StrictTurns,
}

impl Quirk {
    /// What a refusal that calls for each one says, in the order in which they are tried.
    pub const SIGNS: [(Self, &[&str]); 11] = [
        (Self::NoTemperature, &["temperature"]),
        (Self::NoUsageOption, &["stream_options", "include_usage"]),
        (Self::NoCacheHints, &["prompt_cache_key", "cache_control"]),
        (Self::OtherCap, &["max_completion_tokens"]),
        (Self::NoSummary, &["summar", "display"]),
        (
            Self::AlwaysEcho,
            &["must be passed back", "reasoning_content is missing", "missing `reasoning_content`"],
        ),
        (Self::NoEcho, &["reasoning_content", "different conversation", "signature", "encrypted"]),
        (Self::OtherThinking, &["adaptive", "budget", "thinking_level", "thinking level"]),
        (Self::NoThinking, &["think", "reasoning", "effort", "chat_template_kwargs"]),
        (Self::NoImages, &["image", "vision", "multimodal"]),
        (Self::StrictTurns, &["tool call id", "after role 'tool'"]),
    ];

    /// What the user loses by it, where they would care.
    pub fn loss(self, model: &Model) -> Option<String> {
        match self {
            Self::NoTemperature => Some(format!("{}_TEMPERATURE", model.prefix)),
            Self::NoThinking if model.thinking.is_some() => {
                Some(format!("{}_THINKING", model.prefix))
            }
            Self::NoImages => Some(crate::text::t!("provider.images")),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Target {
    pub model: Model,
    pub facts: Facts,
}

/// A message as one model is to see it.
pub struct Turn<'a> {
    pub message: &'a Message,
    /// Each image's media type and Base64.
    pub images: Vec<(&'a str, &'a str)>,
    /// What this same model left to be sent back. `Null` where it is no longer valid.
    pub echo: Option<&'a Value>,
}

impl Turn<'_> {
    /// The reply's parts in the provider's own form, if they are still valid.
    pub fn layout(&self) -> Option<&[Value]> {
        self.echo?.as_array().map(Vec::as_slice)
    }
}

impl Target {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.facts.quirks.contains(&quirk)
    }

    pub fn window(&self) -> u64 {
        self.model.window.unwrap_or(match self.model.endpoint.wire {
            Wire::Ollama => self.facts.window.unwrap_or(OLLAMA_WINDOW).min(OLLAMA_WINDOW),
            _ => self.facts.window.unwrap_or(DEFAULT_WINDOW),
        })
    }

    pub fn temperature(&self) -> Option<f64> {
        self.model.temperature.filter(|_| !self.has(Quirk::NoTemperature))
    }

    pub fn thinking(&self) -> Option<Thinking> {
        self.model.thinking.filter(|_| !self.has(Quirk::NoThinking))
    }

    /// Who may be sent this model's opaque data.
    pub fn origin(&self) -> String {
        let Model { endpoint, name, .. } = &self.model;
        format!(
            "{} {} {name}",
            endpoint.wire.word(),
            endpoint.base_url.host_str().unwrap_or_default()
        )
    }

    pub fn turns<'a>(&self, request: &'a Request) -> Vec<Turn<'a>> {
        let is_user = |message: &&Message| matches!(message, Message::User { .. });
        let present = request.messages.iter().rposition(is_user).unwrap_or(0);
        let (origin, sees) =
            (self.origin(), self.facts.sees != Some(false) && !self.has(Quirk::NoImages));
        let turn = |(at, message): (usize, &&'a Message)| Turn {
            message,
            images: (message.images().iter().filter(|_| sees))
                .filter_map(|image| {
                    Some((image.media_type.as_str(), request.images.get(&image.hash)?.as_str()))
                })
                .collect(),
            echo: match message {
                Message::Assistant { opaque: Some(Opaque { origin: own, data }), .. }
                    if *own == origin
                        && !self.has(Quirk::NoEcho)
                        && (self.model.keep_thoughts || at > present) =>
                {
                    Some(data)
                }
                _ => None,
            },
        };
        request.messages.iter().enumerate().map(turn).collect()
    }
}
