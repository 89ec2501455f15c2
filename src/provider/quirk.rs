//! The ways in which a request can be reworded for a server that refuses it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::config::Model;
use crate::text::t;

/// The signature that Google documents for a call that another model made, or that was rebuilt.
pub const UNSIGNED: &str = "skip_thought_signature_validator";

/// All that has been learnt of how a server wants its requests.
pub type Quirks = BTreeSet<Quirk>;

/// A way of wording requests that a server has asked for by refusing one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    NoTemperature,
    /// Do not ask for token usage in the stream.
    NoUsageOption,
    /// Put a marker on the last message, where `cache_control` is refused beside the messages.
    NoAutomaticCache,
    NoCacheHints,
    /// Swap `max_tokens` and `max_completion_tokens`.
    OtherCap,
    /// Do not ask for a summary of the reasoning.
    NoSummary,
    /// Send `reasoning_content` with every earlier reply, even if it is empty.
    AlwaysEcho,
    /// Send no earlier reasoning back.
    NoEcho,
    /// Swap a thinking budget and an effort level.
    OtherThinking,
    /// Keep to the effort levels that every reasoning model has.
    CommonEfforts,
    NoThinking,
    /// Give `UNSIGNED` to a reply's first call, where it has no signature of Gemini's.
    SignCalls,
    NoImages,
    /// Use ids of nine characters, and let no user message follow a tool result or another.
    StrictTurns,
}

/// What a refusal that calls for each quirk says, in the order in which they are tried.
const HINTS: [(Quirk, &[&str]); 14] = [
    (Quirk::NoTemperature, &["temperature"]),
    (Quirk::NoUsageOption, &["stream_options", "include_usage"]),
    (Quirk::NoAutomaticCache, &["cache_control"]),
    (Quirk::NoCacheHints, &["prompt_cache_key", "cache_control"]),
    (Quirk::OtherCap, &["max_completion_tokens"]),
    (Quirk::NoSummary, &["summar", "display"]),
    (
        Quirk::AlwaysEcho,
        &["must be passed back", "reasoning_content is missing", "missing `reasoning_content`"],
    ),
    (Quirk::SignCalls, &["thought_signature", "thought signature"]),
    (Quirk::NoEcho, &["reasoning_content", "different conversation", "signature", "encrypted"]),
    (Quirk::CommonEfforts, &["effort", "disabled", "thinking_level", "thinking level"]),
    (Quirk::OtherThinking, &["adaptive", "budget", "thinking_level", "thinking level"]),
    (Quirk::NoThinking, &["think", "reasoning", "effort", "chat_template_kwargs"]),
    (Quirk::NoImages, &["image", "vision", "multimodal"]),
    (Quirk::StrictTurns, &["tool call id", "after role 'tool'", "roles must alternate"]),
];

impl Quirk {
    /// The quirks that the message of a refusal hints at, in the order in which to try them.
    pub fn hinted_by(refusal: &str) -> Vec<Self> {
        let refusal = refusal.to_lowercase();
        let hinted = HINTS.iter().filter(|(_, hints)| hints.iter().any(|h| refusal.contains(h)));
        hinted.map(|(quirk, _)| *quirk).collect()
    }

    /// Whether it holds for later sessions too. The others are about one conversation, or one
    /// picture, as often as about the model.
    pub fn is_lasting(self) -> bool {
        !matches!(self, Self::NoEcho | Self::NoImages)
    }

    /// What the user loses by it, where they would care.
    pub fn loss(self, model: &Model) -> Option<String> {
        match self {
            Self::NoTemperature => Some(format!("{}_TEMPERATURE", model.prefix)),
            Self::NoThinking => model.thinking.map(|_| format!("{}_THINKING", model.prefix)),
            Self::NoImages => Some(t!("provider.images")),
            Self::NoUsageOption
            | Self::NoAutomaticCache
            | Self::NoCacheHints
            | Self::OtherCap
            | Self::NoSummary
            | Self::AlwaysEcho
            | Self::NoEcho
            | Self::OtherThinking
            | Self::CommonEfforts
            | Self::SignCalls
            | Self::StrictTurns => None,
        }
    }
}
