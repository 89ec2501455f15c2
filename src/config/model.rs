//! A role's model: the variables under its prefix.

use std::fmt;

use reqwest::Url;

use super::{Layers, Source};
use crate::i18n::t;
use crate::protocol::{Failure, Result};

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

    pub(super) fn prefix_variable(self) -> String {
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

#[derive(Clone, PartialEq)]
pub struct Key {
    pub value: String,
    pub variable: String,
    pub source: Source,
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.variable)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub prefix: String,
    pub name: String,
    pub base_url: Url,
    pub key: Option<Key>,
    /// The project chose where requests go.
    pub addressed_by_project: bool,
    pub temperature: Option<f64>,
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub price: Option<Price>,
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
    pub fn resolve(layers: &Layers, role: Role) -> Result<Option<Self>> {
        layers.text(&role.prefix_variable())?;
        let prefix = role.prefix(layers);
        let variable = |suffix: &str| format!("{prefix}_{suffix}");
        let flag = layers.flags.model.clone().filter(|_| role == Role::Chat);
        let Some(name) = flag.or(layers.text(&variable("MODEL"))?) else { return Ok(None) };

        let kind = if role == Role::Embedding { "embedding" } else { "chat" };
        layers.parsed(
            &variable("MODEL_TYPE"),
            || kind.to_owned(),
            |given| given.eq_ignore_ascii_case(kind).then_some(()),
        )?;
        layers.parsed(
            &variable("MODEL_PROVIDER"),
            || "openai, openai-chat".to_owned(),
            |given| ["openai", "openai-chat"].contains(&given).then_some(()),
        )?;

        let given_url = layers.parsed(&variable("BASE_URL"), || t!("expected.url"), parse_url)?;
        let base_url = given_url
            .or_else(|| parse_url("https://api.openai.com/v1"))
            .ok_or_else(|| Failure::settings(t!("expected.url")))?;
        let at_vendor =
            base_url.scheme() == "https" && base_url.host_str() == Some("api.openai.com");
        let key = match read_key(layers, &variable("API_KEY"))? {
            None if at_vendor => read_key(layers, "OPENAI_API_KEY")?,
            key => key,
        };
        Ok(Some(Self {
            name,
            base_url,
            key,
            addressed_by_project: layers
                .source(&variable("BASE_URL"))
                .is_some_and(Source::is_project),
            temperature: layers.amount(&variable("TEMPERATURE"))?,
            window: layers.count(&variable("CONTEXT_WINDOW"))?,
            max_output: layers.count(&variable("MAX_OUTPUT"))?,
            price: layers.parsed(&variable("PRICE"), || t!("expected.price"), Price::parse)?,
            prefix,
        }))
    }

    /// For building requests that are never sent.
    pub fn placeholder() -> Result<Self> {
        let base_url =
            parse_url("http://localhost").ok_or_else(|| Failure::settings(t!("expected.url")))?;
        Ok(Self {
            prefix: String::new(),
            name: "replay".to_owned(),
            base_url,
            key: None,
            addressed_by_project: false,
            temperature: None,
            window: None,
            max_output: None,
            price: None,
        })
    }

    /// The endpoint, without any password or query that it holds.
    pub fn address(&self) -> String {
        format!(
            "{}{}",
            self.base_url.origin().ascii_serialization(),
            self.base_url.path().trim_end_matches('/')
        )
    }

    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        url
    }

    /// The key, if it is the user's while the address is the project's.
    pub fn redirected_key(&self) -> Option<&Key> {
        self.key.as_ref().filter(|key| self.addressed_by_project && !key.source.is_project())
    }
}

fn read_key(layers: &Layers, variable: &str) -> Result<Option<Key>> {
    let (Some(value), Some(source)) = (layers.text(variable)?, layers.source(variable)) else {
        return Ok(None);
    };
    if !value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
        return Err(Failure::settings(t!("settings.bad_key", name = variable, source = source)));
    }
    Ok(Some(Key { value, variable: variable.to_owned(), source: source.clone() }))
}

/// A base URL, also where the whole endpoint was pasted.
fn parse_url(text: &str) -> Option<Url> {
    let mut url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
    url.set_path(&path);
    Some(url)
}
