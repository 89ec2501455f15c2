//! A role's model: the variables under its prefix.

use std::time::Duration;

use super::layers::{parse_count, parse_switch};
use super::{Endpoint, Layers};
use crate::protocol::{Result, Wire};
use crate::text::t;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Chat,
    Tool,
    Embedding,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Tool, Self::Embedding];

    fn name(self) -> &'static str {
        match self {
            Self::Chat => "CHAT",
            Self::Tool => "TOOL",
            Self::Embedding => "EMBEDDING",
        }
    }

    pub fn prefix_variable(self) -> String {
        format!("{}_MODEL_KEY_PREFIX", self.name())
    }

    pub fn prefix(self, layers: &Layers) -> String {
        let chosen = layers.text(&self.prefix_variable()).ok().flatten();
        chosen.map_or(self.name().to_owned(), |prefix| {
            prefix.trim_end_matches('_').to_ascii_uppercase()
        })
    }
}

/// Assumed where nothing says how large a model's window is.
pub const DEFAULT_WINDOW: u64 = 128_000;

/// What may follow a role's prefix.
pub(super) const SUFFIXES: [&str; 11] = [
    "MODEL",
    "BASE_URL",
    "API_KEY",
    "TEMPERATURE",
    "MODEL_TYPE",
    "MODEL_PROVIDER",
    "CONTEXT_WINDOW",
    "MAX_OUTPUT",
    "PRICE",
    "THINKING",
    "KEEP_THOUGHTS",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub prefix: String,
    /// Empty where a suitable one is to be taken from the provider's list.
    pub name: String,
    pub endpoint: Endpoint,
    pub temperature: Option<f64>,
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub price: Option<Price>,
    /// `None` leaves it to the provider.
    pub thinking: Option<Thinking>,
    pub keep_thoughts: bool,
    /// The silence after which a stream that has begun is given up.
    pub stall: Option<Duration>,
}

/// Providers take a level or a budget of tokens, and the user may give either.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Thinking {
    Off,
    On { effort: &'static str, budget: u64 },
}

const EFFORTS: [(&str, u64); 6] = [
    ("minimal", 1024),
    ("low", 2048),
    ("medium", 8192),
    ("high", 16_384),
    ("xhigh", 24_576),
    ("max", 30_000),
];

impl Thinking {
    fn parse(text: &str) -> Option<Self> {
        let word = match parse_switch(text) {
            Some(true) => "medium",
            _ if text.eq_ignore_ascii_case("none") => return Some(Self::Off),
            Some(false) => return Some(Self::Off),
            None => text,
        };
        if let Some(&(effort, budget)) =
            EFFORTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word))
        {
            return Some(Self::On { effort, budget });
        }
        // Only the levels that every provider has.
        let budget = parse_count(word)?;
        let effort =
            EFFORTS[1..3].iter().find(|(_, most)| budget <= *most).map_or("high", |(name, _)| name);
        Some(Self::On { effort, budget })
    }

    pub fn effort(self) -> &'static str {
        if let Self::On { effort, .. } = self { effort } else { "none" }
    }
}

/// USD for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub input: f64,
    pub cached: f64,
    pub output: f64,
    pub cache_write: f64,
}

impl Price {
    fn parse(text: &str) -> Option<Self> {
        match text
            .split([',', '，'])
            .map(super::layers::parse_amount)
            .collect::<Option<Vec<_>>>()?[..]
        {
            [input, cached, output] => Some(Self { input, cached, output, cache_write: input }),
            [input, cached, output, cache_write] => {
                Some(Self { input, cached, output, cache_write })
            }
            _ => None,
        }
    }

    pub fn of(self, usage: crate::protocol::Usage) -> f64 {
        let fresh = usage.input.saturating_sub(usage.cached + usage.cache_write);
        let parts = [
            (fresh, self.input),
            (usage.cached, self.cached),
            (usage.cache_write, self.cache_write),
            (usage.output, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price / 1e6).sum()
    }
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
        }
    }

    pub fn resolve(layers: &Layers, role: Role) -> Result<Option<Self>> {
        layers.text(&role.prefix_variable())?;
        let prefix = role.prefix(layers);
        let is_set = |suffix: &str| layers.source(&format!("{prefix}_{suffix}")).is_some();
        let has_place = is_set("BASE_URL") || is_set("MODEL_PROVIDER");
        let flag = layers.flags.model.clone().filter(|_| role == Role::Chat);
        let name = match flag.or(layers.text(&format!("{prefix}_MODEL"))?) {
            Some(name) => name,
            None if role == Role::Chat
                && (has_place || !Endpoint::keyed_vendors(layers)?.is_empty()) =>
            {
                String::new()
            }
            None => return Ok(None),
        };
        let kind = if role == Role::Embedding { "embedding" } else { "chat" };
        layers.parsed(
            &format!("{prefix}_MODEL_TYPE"),
            || kind.to_owned(),
            |given| given.eq_ignore_ascii_case(kind).then_some(()),
        )?;

        let mut model = Self::under(layers, &prefix, &name)?;
        // A second model with no place of its own is served beside the chat model.
        if role != Role::Chat
            && let Some(Self { endpoint, .. }) = Self::resolve(layers, Role::Chat)?
        {
            let serves =
                role == Role::Tool || !matches!(endpoint.wire, Wire::Anthropic | Wire::Gemini);
            let is_elsewhere = endpoint.base_url != model.endpoint.base_url;
            match is_set("API_KEY") {
                // Either guess could send the key and the conversation to the wrong party.
                true if role == Role::Tool && !has_place && is_elsewhere => {
                    return Err(crate::protocol::Failure::settings(t!(
                        "settings.key_without_place",
                        prefix = prefix
                    )));
                }
                false if !is_elsewhere => {
                    model.endpoint = Endpoint { wire: model.endpoint.wire, ..endpoint }
                }
                false if !has_place && serves => model.endpoint = endpoint,
                _ => {}
            }
        }
        Ok(Some(model))
    }

    fn under(layers: &Layers, prefix: &str, name: &str) -> Result<Self> {
        let variable = |suffix: &str| format!("{prefix}_{suffix}");
        Ok(Self {
            temperature: layers.amount(&variable("TEMPERATURE"))?,
            window: layers.count(&variable("CONTEXT_WINDOW"))?,
            max_output: layers.count(&variable("MAX_OUTPUT"))?,
            price: layers.parsed(&variable("PRICE"), || t!("expected.price"), Price::parse)?,
            thinking: layers.parsed(
                &variable("THINKING"),
                || t!("expected.thinking"),
                Thinking::parse,
            )?,
            keep_thoughts: layers.switch(&variable("KEEP_THOUGHTS"))?.unwrap_or(true),
            stall: layers.count("ELPIS_STALL_TIMEOUT")?.map(Duration::from_secs),
            ..Self::new(prefix, name, Endpoint::under(layers, prefix, name)?)
        })
    }

    /// One model for each provider that the user could switch to, the chat model first.
    pub fn providers(layers: &Layers) -> Vec<Self> {
        let roles = [Role::Chat, Role::Tool].map(|role| Self::resolve(layers, role).ok().flatten());
        let written = layers.prefixes().into_iter().filter_map(|prefix| {
            let kind = layers.text(&format!("{prefix}_MODEL_TYPE")).ok()?;
            let embeds = prefix == Role::Embedding.prefix(layers)
                || kind.is_some_and(|kind| kind.eq_ignore_ascii_case("embedding"));
            let model =
                Self::under(layers, &prefix, &layers.text(&format!("{prefix}_MODEL")).ok()??)
                    .ok()?;
            (!embeds && !model.endpoint.redirects_key).then_some(model)
        });
        let others =
            Endpoint::keyed_vendors(layers).into_iter().flatten().chain(Endpoint::ollama(layers));
        let others = others.map(|endpoint| {
            Self::new(
                endpoint.vendor().map_or("OLLAMA", |vendor| vendor.name).to_uppercase().as_str(),
                "",
                endpoint,
            )
        });
        let mut providers: Vec<Self> = Vec::new();
        for model in roles.into_iter().flatten().chain(written).chain(others) {
            let repeats = |known: &Self| {
                known.prefix == model.prefix
                    || (known.endpoint == model.endpoint && model.name.is_empty())
            };
            if !providers.iter().any(repeats) {
                providers.push(model);
            }
        }
        providers
    }

    /// Another model of the same provider. Sizes and prices belong to the name that they were set for.
    pub fn named(&self, name: &str) -> Self {
        if name == self.name || self.name.is_empty() {
            return Self { name: name.to_owned(), ..self.clone() };
        }
        Self { name: name.to_owned(), window: None, max_output: None, price: None, ..self.clone() }
    }

    /// The key, if it is the user's while the address is the project's.
    pub fn redirected_key(&self) -> Option<&super::Key> {
        self.endpoint.key.as_ref().filter(|_| self.endpoint.redirects_key)
    }
}
