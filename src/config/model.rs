//! A role's model: the variables under its prefix.

use std::time::Duration;

use super::endpoint::Endpoint;
use super::layers::Layers;
use super::price::Price;
use super::role::Role;
use super::thinking::Thinking;
use crate::protocol::{Failure, Result, Wire};
use crate::sys::LogErr;
use crate::text::t;

/// Assumed where nothing says how large a model's window is.
pub const DEFAULT_WINDOW: u64 = 128_000;

/// A model as the user has set it: its name, where it is served, and how to ask it.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What the names of its variables start with.
    pub prefix: String,
    /// Empty where a suitable one is to be taken from the provider's list.
    pub name: String,
    pub endpoint: Endpoint,
    pub temperature: Option<f64>,
    /// Tokens. This, `max_output` and `price` override what the provider says.
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub price: Option<Price>,
    /// `None` leaves it to the provider.
    pub thinking: Option<Thinking>,
    /// Whether the reasoning of earlier turns is sent again.
    pub keep_thoughts: bool,
    /// The silence after which a stream that has begun is given up.
    pub stall: Option<Duration>,
    /// For how long a fault that may pass is tried again.
    pub retry_limit: Option<Duration>,
}

impl Model {
    pub fn new(prefix: &str, name: &str, endpoint: Endpoint) -> Self {
        Self {
            prefix: prefix.to_owned(),
            name: name.to_owned(),
            endpoint,
            temperature: None,
            window: None,
            max_output: None,
            price: None,
            thinking: None,
            keep_thoughts: true,
            stall: None,
            retry_limit: None,
        }
    }

    /// The model for a role, or `None` if none is set.
    pub fn resolve(layers: &Layers, role: Role) -> Result<Option<Self>> {
        // `Role::prefix` passes over a malformed line, so it is reported here.
        layers.text(&role.prefix_variable())?;
        let prefix = role.prefix(layers);
        let Some(name) = chosen_name(layers, role, &prefix)? else { return Ok(None) };
        check_type(layers, role, &prefix)?;

        let mut model = Self::under(layers, &prefix, &name)?;
        if role != Role::Chat
            && let Some(chat) = Self::resolve(layers, Role::Chat)?
        {
            model.serve_beside(chat.endpoint, role, layers)?;
        }
        Ok(Some(model))
    }

    /// Gives a second model the chat model's address and key, where it has none of its own.
    fn serve_beside(&mut self, chat: Endpoint, role: Role, layers: &Layers) -> Result<()> {
        let has_place = has_place(layers, &self.prefix);
        // A plan and a key share OpenAI's address, but neither stands in for the other.
        let is_apart = has_place || role == Role::Embedding;
        if is_apart && (chat.is_plan() || self.endpoint.is_plan()) {
            return Ok(());
        }
        let is_elsewhere = chat.base_url != self.endpoint.base_url;
        let credentials = ["API_KEY", "API_KEY_COMMAND", "HEADERS"];
        if let Some(suffix) = credentials.iter().find(|own| is_set(layers, &self.prefix, own)) {
            if role == Role::Tool && !has_place && is_elsewhere {
                // Either guess could send the key and the conversation to the wrong party.
                let message =
                    t!("settings.key_without_place", prefix = self.prefix, suffix = suffix);
                return Err(Failure::settings(message));
            }
            if *suffix == "HEADERS" && !is_elsewhere {
                // Headers of its own do not take the place of the key.
                self.endpoint.key = chat.key;
            }
            return Ok(());
        }
        // Embeddings cannot be asked for in these two protocols.
        let can_serve = role == Role::Tool || !matches!(chat.wire, Wire::Anthropic | Wire::Gemini);
        if !is_elsewhere {
            self.endpoint = Endpoint { wire: self.endpoint.wire, ..chat };
        } else if !has_place && can_serve {
            self.endpoint = chat;
        }
        Ok(())
    }

    /// The model of this name, as the variables under `prefix` describe it.
    fn under(layers: &Layers, prefix: &str, name: &str) -> Result<Self> {
        let variable = |suffix: &str| format!("{prefix}_{suffix}");
        Ok(Self {
            temperature: layers.amount(&variable("TEMPERATURE"))?,
            window: layers.count(&variable("CONTEXT_WINDOW"))?,
            max_output: layers.count(&variable("MAX_OUTPUT"))?,
            price: Price::under(layers, prefix)?,
            thinking: layers.parsed(
                &variable("THINKING"),
                || t!("expected.thinking"),
                Thinking::parse,
            )?,
            keep_thoughts: layers.switch(&variable("KEEP_THOUGHTS"))?.unwrap_or(true),
            stall: layers.count("ELPIS_STALL_TIMEOUT")?.map(Duration::from_secs),
            retry_limit: layers.count("ELPIS_RETRY_TIMEOUT")?.map(Duration::from_secs),
            ..Self::new(prefix, name, Endpoint::under(layers, prefix, name)?)
        })
    }

    /// One model for each provider that the user could switch to, the chat model first. One whose
    /// settings are wrong is left out.
    pub fn providers(layers: &Layers) -> Vec<Self> {
        let mut candidates = Vec::new();
        for role in [Role::Chat, Role::Tool] {
            if let Some(model) = Self::resolve(layers, role).log_err().flatten() {
                candidates.push(model);
            }
        }
        for prefix in layers.prefixes() {
            if let Some(model) = Self::alternative_under(layers, &prefix).log_err().flatten() {
                candidates.push(model);
            }
        }
        let mut endpoints = Endpoint::keyed_vendors(layers).log_err().unwrap_or_default();
        if let Some(ollama) = Endpoint::ollama(layers).log_err() {
            endpoints.push(("Ollama", ollama));
        }
        for (vendor, endpoint) in endpoints {
            candidates.push(Self::new(&vendor.to_uppercase(), "", endpoint));
        }

        let mut providers: Vec<Self> = Vec::new();
        for model in candidates {
            if !providers.iter().any(|known| model.repeats(known)) {
                providers.push(model);
            }
        }
        providers
    }

    /// The model under a prefix of the user's, if the chat could switch to it without a question.
    fn alternative_under(layers: &Layers, prefix: &str) -> Result<Option<Self>> {
        let kind = layers.text(&format!("{prefix}_MODEL_TYPE"))?;
        let embeds = prefix == Role::Embedding.prefix(layers)
            || kind.is_some_and(|kind| kind.eq_ignore_ascii_case("embedding"));
        let Some(name) = layers.text(&format!("{prefix}_MODEL"))? else { return Ok(None) };
        let model = Self::under(layers, prefix, &name)?;
        if embeds || model.endpoint.redirected.is_some() { Ok(None) } else { Ok(Some(model)) }
    }

    fn repeats(&self, known: &Self) -> bool {
        self.prefix == known.prefix || (self.name.is_empty() && self.endpoint == known.endpoint)
    }

    /// Another model of the same provider. Sizes and prices belong to the name that they were set
    /// for.
    pub fn named(&self, name: &str) -> Self {
        if name == self.name || self.name.is_empty() {
            return Self { name: name.to_owned(), ..self.clone() };
        }
        Self { name: name.to_owned(), window: None, max_output: None, price: None, ..self.clone() }
    }
}

/// The name of a role's model. The chat model's is empty if only its provider is known.
fn chosen_name(layers: &Layers, role: Role, prefix: &str) -> Result<Option<String>> {
    let written = layers.text(&format!("{prefix}_MODEL"))?;
    if role != Role::Chat {
        return Ok(written);
    }
    if let Some(name) = layers.flags.model.clone().or(written) {
        return Ok(Some(name));
    }
    let has_provider = has_place(layers, prefix) || !Endpoint::keyed_vendors(layers)?.is_empty();
    Ok(has_provider.then(String::new))
}

/// Fails if the prefix's `MODEL_TYPE` does not fit the role.
fn check_type(layers: &Layers, role: Role, prefix: &str) -> Result<()> {
    let kind = match role {
        Role::Chat | Role::Tool => "chat",
        Role::Embedding => "embedding",
    };
    let fits = |given: &str| given.eq_ignore_ascii_case(kind).then_some(());
    layers.parsed(&format!("{prefix}_MODEL_TYPE"), || kind.to_owned(), fits)?;
    Ok(())
}

/// Whether the variables under a prefix say where its model is served.
fn has_place(layers: &Layers, prefix: &str) -> bool {
    is_set(layers, prefix, "BASE_URL") || is_set(layers, prefix, "MODEL_PROVIDER")
}

fn is_set(layers: &Layers, prefix: &str, suffix: &str) -> bool {
    layers.source(&format!("{prefix}_{suffix}")).is_some()
}
