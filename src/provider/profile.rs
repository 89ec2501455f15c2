//! All that is known about a model: the settings, what its provider tells, and what it has refused.

use serde::{Deserialize, Serialize};

use super::quirk::{Quirk, Quirks};
use crate::config::{DEFAULT_WINDOW, Model, Thinking};
use crate::protocol::{Wire, Word};

/// Ollama reserves memory for the whole window, and a laptop has little.
const OLLAMA_WINDOW: u64 = 32_768;

/// What has been learned about a model from its server. `None` means that the server did not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The context window, in tokens.
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    #[serde(rename = "sees")]
    pub vision: Option<bool>,
    pub thinks: Option<bool>,
    /// It takes an effort level rather than a budget.
    pub adaptive: Option<bool>,
    /// It is Ollama behind another protocol, which cannot set the window.
    pub truncates: bool,
    pub quirks: Quirks,
}

/// A model's settings together with the facts about it, from which a dialect words its requests.
pub struct Profile {
    pub model: Model,
    pub facts: Facts,
}

impl Profile {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.facts.quirks.contains(&quirk)
    }

    /// The context window in tokens: the user's, else the provider's, else a default.
    pub fn window(&self) -> u64 {
        if let Some(window) = self.model.window {
            return window;
        }
        if self.model.endpoint.wire == Wire::Ollama {
            return self.facts.window.unwrap_or(OLLAMA_WINDOW).min(OLLAMA_WINDOW);
        }
        self.facts.window.unwrap_or(DEFAULT_WINDOW)
    }

    /// The temperature that the user set, unless the server has refused it.
    pub fn temperature(&self) -> Option<f64> {
        if self.has(Quirk::NoTemperature) { None } else { self.model.temperature }
    }

    /// The thinking that the user set, unless the server has refused it.
    pub fn thinking(&self) -> Option<Thinking> {
        if self.has(Quirk::NoThinking) { None } else { self.model.thinking }
    }

    pub fn takes_images(&self) -> bool {
        self.facts.vision != Some(false) && !self.has(Quirk::NoImages)
    }

    /// The protocol, host and model, which together say who may be sent this model's opaque data.
    pub fn origin(&self) -> String {
        let Model { endpoint, name, .. } = &self.model;
        let host = endpoint.base_url.host_str().unwrap_or_default();
        format!("{} {host} {name}", endpoint.wire.word())
    }
}
