//! All that is known about a model: the settings, what its provider tells, the catalogue, and what
//! it has refused. Each of the first three beats the next.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::catalogue::{self, Known};
use super::quirk::{Quirk, Quirks};
use crate::config::{DEFAULT_WINDOW, Model, Price, Thinking};
use crate::protocol::{CacheEntries, Tariff, Wire, Word};

/// Ollama reserves memory for the whole window, and a laptop has little.
const OLLAMA_WINDOW: u64 = 32_768;
/// The output cap at most efforts. Some providers count the cap against a rate limit or the credit.
const USUAL_OUTPUT: u64 = 32_000;
const USUAL_PRICE: Price = Price { input: 1.0, cached: 0.1, output: 5.0, cache_write: None };
/// A local model costs time. Reading a prompt again is slow, and what it has read costs little.
const OWN_TIME: Price = Price { cached: 0.01, ..USUAL_PRICE };
/// The levels that only some models have.
const RARE_EFFORTS: [&str; 4] = ["none", "minimal", "xhigh", "max"];

/// What has been learned about a model from its server. `None` means that the server did not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The context window, in tokens.
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub tools: Option<bool>,
    #[serde(rename = "sees")]
    pub vision: Option<bool>,
    pub thinks: Option<bool>,
    /// It takes an effort level rather than a budget.
    pub adaptive: Option<bool>,
    pub price: Option<Price>,
    /// The server is of a kind that people run themselves, so the catalogue says nothing about it.
    pub is_self_hosted: bool,
    /// It is Ollama behind another protocol, which cannot set the window.
    pub truncates: bool,
    pub quirks: Quirks,
}

/// A model's settings together with the facts about it, from which a dialect words its requests.
pub struct Profile {
    pub model: Model,
    pub facts: Facts,
    /// The most output that the account can pay for, once a refusal has said so.
    pub affordable_output: Option<u64>,
    known: Option<&'static Known>,
}

impl Profile {
    pub fn new(model: Model, mut facts: Facts) -> Self {
        facts.is_self_hosted |= model.endpoint.wire == Wire::Ollama;
        let known =
            if facts.is_self_hosted { None } else { catalogue::find(&model.endpoint, &model.name) };
        Self { model, facts, affordable_output: None, known }
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.facts.quirks.contains(&quirk)
    }

    /// The context window, in tokens.
    pub fn window(&self) -> u64 {
        if let Some(window) = self.model.window {
            return window;
        }
        if self.model.endpoint.wire == Wire::Ollama {
            return self.facts.window.unwrap_or(OLLAMA_WINDOW).min(OLLAMA_WINDOW);
        }
        self.facts.window.or(self.known.map(|known| known.window)).unwrap_or(DEFAULT_WINDOW)
    }

    /// The cap on output to send to a server whose own is too low, if the model's limit is known.
    pub fn output_cap(&self) -> Option<u64> {
        let limit = self.facts.max_output.or(self.known.and_then(|known| known.max_output));
        let cap = self.model.max_output.or(limit.map(|limit| self.share_of_output(limit)));
        [cap, self.affordable_output].into_iter().flatten().min()
    }

    /// As much of a model's limit on output as leaves most of the window to the prompt.
    pub fn share_of_output(&self, limit: u64) -> u64 {
        let effort = self.thinking().map(Thinking::effort);
        let wanted = if matches!(effort, Some("xhigh" | "max")) { limit } else { USUAL_OUTPUT };
        limit.min(wanted).min(self.window() * 4 / 25)
    }

    /// The price of a request of this size.
    pub fn price(&self, input_tokens: u64) -> Option<Price> {
        if self.model.endpoint.is_plan() {
            return self.model.price;
        }
        self.model.price.or(self.facts.price).or_else(|| self.known?.price(input_tokens))
    }

    /// Whether the provider caches only where a request says so.
    pub fn needs_markers(&self) -> bool {
        let Model { endpoint, name, .. } = &self.model;
        let is_claude_at_openrouter = endpoint.host_has("openrouter.ai") && name.contains("claude");
        is_claude_at_openrouter || (endpoint.wire == Wire::Anthropic && !self.facts.is_self_hosted)
    }

    /// The provider's cache. Where no price is known, it is a usual one for its kind.
    pub fn tariff(&self) -> Tariff {
        let (entries, minutes) = if self.needs_markers() {
            (CacheEntries::AtMarkers, 5)
        } else {
            (CacheEntries::Everywhere, 60)
        };
        let lifetime = Duration::from_mins(self.known.map_or(minutes, |known| known.cache_minutes));
        let price = match self.price(0) {
            Some(price) if price.input > 0.0 => price,
            _ if self.facts.is_self_hosted => OWN_TIME,
            _ if self.needs_markers() => Price { cached: 0.05, ..USUAL_PRICE },
            _ => USUAL_PRICE,
        };
        let write = match entries {
            CacheEntries::AtMarkers => price.counted_write(),
            CacheEntries::Everywhere => price.cache_write.unwrap_or(price.input),
        };
        Tariff {
            read: price.cached / price.input,
            write: write / price.input,
            output: price.output / price.input,
            entries,
            lifetime,
        }
    }

    /// The temperature that the user set, unless the server has refused it.
    pub fn temperature(&self) -> Option<f64> {
        if self.has(Quirk::NoTemperature) { None } else { self.model.temperature }
    }

    /// The thinking that the user set, or the nearest that the model takes.
    pub fn thinking(&self) -> Option<Thinking> {
        if self.has(Quirk::NoThinking) {
            return None;
        }
        let is_refused = |effort: &str| {
            self.known.is_some_and(|known| known.refused_efforts.iter().any(|it| it == effort))
                || (self.has(Quirk::CommonEfforts) && RARE_EFFORTS.contains(&effort))
        };
        self.model.thinking?.nearest(|effort| !is_refused(effort))
    }

    pub fn is_adaptive(&self) -> bool {
        self.facts.adaptive.or(self.known.and_then(|known| known.adaptive)).unwrap_or(false)
    }

    /// Whether the provider or the catalogue says that the model takes no images.
    pub fn is_blind(&self) -> bool {
        self.facts.vision.or(self.known.and_then(|known| known.vision)) == Some(false)
    }

    pub fn takes_images(&self) -> bool {
        !self.is_blind() && !self.has(Quirk::NoImages)
    }

    /// The protocol, host and model, which together say who may be sent this model's opaque data.
    pub fn origin(&self) -> String {
        let Model { endpoint, name, .. } = &self.model;
        let host = endpoint.base_url.host_str().unwrap_or_default();
        // A plan and a key are different accounts at one host.
        let payer = if endpoint.is_plan() { " plan" } else { "" };
        format!("{} {host} {name}{payer}", endpoint.wire.word())
    }
}
