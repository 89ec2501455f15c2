//! Where a model is served: a protocol, an address and a key.

use std::fmt;

use reqwest::Url;

use super::layers::Layers;
use super::role::Role;
use super::source::Source;
use super::vendors::{VENDORS, Vendor};
use crate::protocol::{Failure, Result, Wire, Word};
use crate::text::t;

const OLLAMA_PORT: u16 = 11434;

/// An API key, and where it was set. `Debug` shows only its variable.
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

impl Key {
    /// Refuses a value that no header can hold, or that is a `${NAME}` which nothing filled in.
    pub fn new(value: String, variable: &str, source: Source) -> Result<Self> {
        if !value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
            return Err(Failure::settings(t!(
                "settings.bad_key",
                name = variable,
                source = source
            )));
        }
        if value.starts_with("${") && value.ends_with('}') {
            return Err(Failure::settings(t!(
                "settings.unset_reference",
                name = variable,
                source = source,
                reference = value
            )));
        }
        Ok(Self { value, variable: variable.to_owned(), source })
    }

    fn read(layers: &Layers, variable: &str) -> Result<Option<Self>> {
        let Some(value) = layers.text(variable)? else { return Ok(None) };
        let Some(source) = layers.source(variable) else { return Ok(None) };
        Self::new(value, variable, source.clone()).map(Some)
    }
}

/// What a `MODEL_PROVIDER` variable says.
#[derive(Clone, Copy, PartialEq)]
enum Provider {
    /// Plain `openai`, which leaves the choice between its two protocols to the address.
    OpenAi,
    Exactly(Wire),
}

impl Provider {
    fn read(layers: &Layers, variable: &str) -> Result<Option<Self>> {
        let expected = || format!("openai, {}", Wire::words().join(", "));
        layers.parsed(variable, expected, |word| {
            if word.eq_ignore_ascii_case("openai") {
                Some(Self::OpenAi)
            } else {
                Wire::from_word(word).map(Self::Exactly)
            }
        })
    }
}

/// A server of models.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub wire: Wire,
    pub base_url: Url,
    pub key: Option<Key>,
    /// The key is the user's, while the project chose where it goes.
    pub redirects_key: bool,
}

impl Endpoint {
    /// Takes a base URL as people write it: with or without the version, or the whole endpoint.
    pub fn new(wire: Wire, url: &str) -> Result<Self> {
        let mut base_url = parse_url(url).ok_or_else(|| Failure::settings(t!("expected.url")))?;
        let path = base_path(wire, &base_url);
        base_url.set_path(&path);
        Ok(Self { wire, base_url, key: None, redirects_key: false })
    }

    /// The Ollama at `OLLAMA_HOST`, or else the one on this machine.
    pub fn ollama(layers: &Layers) -> Result<Self> {
        match layers.parsed("OLLAMA_HOST", || t!("expected.url"), parse_ollama_host)? {
            Some(url) => Self::new(Wire::Ollama, url.as_str()),
            None => Self::new(Wire::Ollama, &format!("http://127.0.0.1:{OLLAMA_PORT}")),
        }
    }

    /// The vendors that the user has a key for, under the vendor's own variable.
    pub fn keyed_vendors(layers: &Layers) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for vendor in &VENDORS {
            let endpoint = Self::new(vendor.wire, vendor.base_url)?.with_vendor_key(layers)?;
            if endpoint.key.is_some() {
                found.push(endpoint);
            }
        }
        Ok(found)
    }

    /// What the variables under a prefix say. Where they name no place, the model's name may.
    pub(super) fn under(layers: &Layers, prefix: &str, model: &str) -> Result<Self> {
        let url_variable = format!("{prefix}_BASE_URL");
        let provider_variable = format!("{prefix}_MODEL_PROVIDER");
        let provider = Provider::read(layers, &provider_variable)?;
        let url = layers.parsed(&url_variable, || t!("expected.url"), parse_url)?;
        let key = Key::read(layers, &format!("{prefix}_API_KEY"))?;

        // The variables that decide the address. Whoever sets one decides where the key goes.
        let mut deciding = Vec::new();
        let endpoint = if let Some(url) = url {
            deciding.push(url_variable);
            Self::new(wire_at(&url, provider), url.as_str())?
        } else if provider == Some(Provider::Exactly(Wire::Ollama)) {
            deciding.push(provider_variable);
            deciding.push("OLLAMA_HOST".to_owned());
            Self::ollama(layers)?
        } else {
            let keyed = if key.is_none() { Self::keyed_vendors(layers)? } else { Vec::new() };
            let wire = wire_without_address(provider, model, &keyed);
            let vendor = Vendor::of(wire);
            // With nothing set the key would go to OpenAI, so only another vendor is a decision.
            if vendor.wire != Wire::Responses {
                let model_variable = format!("{prefix}_MODEL");
                deciding.push(if provider.is_some() { provider_variable } else { model_variable });
            }
            for role in Role::ALL {
                if role.prefix(layers) == prefix {
                    deciding.push(role.prefix_variable());
                }
            }
            Self::new(wire, vendor.base_url)?
        };

        let Some(key) = key else { return endpoint.with_vendor_key(layers) };
        let project_decides =
            deciding.iter().any(|name| layers.source(name).is_some_and(Source::is_project));
        let redirects_key = project_decides && !key.source.is_project();
        Ok(Self { key: Some(key), redirects_key, ..endpoint })
    }

    /// Adds the key under the vendor's own variable. It goes to that vendor's address alone.
    fn with_vendor_key(self, layers: &Layers) -> Result<Self> {
        match self.vendor().and_then(|vendor| vendor.key_variable) {
            Some(variable) => Ok(Self { key: Key::read(layers, variable)?, ..self }),
            None => Ok(self),
        }
    }

    pub fn vendor(&self) -> Option<&'static Vendor> {
        Vendor::at(&self.base_url)
    }

    pub fn host_has(&self, part: &str) -> bool {
        self.base_url.host_str().is_some_and(|host| host.contains(part))
    }

    /// The address, without any password or query that it holds.
    pub fn address(&self) -> String {
        let origin = self.base_url.origin().ascii_serialization();
        origin + self.base_url.path().trim_end_matches('/')
    }

    /// The URL of a route. `path` may have a query, and starts from the host if it starts with a
    /// slash.
    pub fn url(&self, path: &str) -> Url {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let mut url = self.base_url.clone();
        if path.starts_with('/') {
            url.set_path(path);
        } else {
            url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        }
        if let Some((name, value)) = query.split_once('=') {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }
}

/// The path under which a protocol's routes lie, from a URL that may say more or less than that.
fn base_path(wire: Wire, url: &Url) -> String {
    let mut path = url.path();
    for route in ["/", "/chat/completions", "/responses", "/messages", "/embeddings", "/api/chat"] {
        path = path.trim_end_matches(route);
    }
    let has_version = path.rsplit('/').next().is_some_and(|last| last.starts_with("v1"));
    let host = url.host_str().unwrap_or_default();
    match wire {
        Wire::Anthropic if !has_version => format!("{path}/v1"),
        Wire::Gemini if !has_version => format!("{path}/v1beta"),
        Wire::Ollama => path.trim_end_matches("/v1").trim_end_matches("/api").to_owned(),
        _ if path.is_empty() && host.ends_with(".openai.azure.com") => "/openai/v1".to_owned(),
        _ if path.is_empty() && host == "api.openai.com" => "/v1".to_owned(),
        _ => path.to_owned(),
    }
}

/// The protocol to speak at an address: the one that was named, or else the vendor's own. Chat
/// Completions is for any other server, and for a vendor's OpenAI-compatible routes.
fn wire_at(url: &Url, provider: Option<Provider>) -> Wire {
    if let Some(Provider::Exactly(wire)) = provider {
        return wire;
    }
    let Some(vendor) = Vendor::at(url) else { return Wire::Chat };
    let wants_openai = provider == Some(Provider::OpenAi) || url.path().contains("/openai");
    if wants_openai && vendor.wire != Wire::Responses { Wire::Chat } else { vendor.wire }
}

/// The protocol where no address is set: the one that was named, the one that the model's name
/// suggests, that of a vendor that the user has a key for, or else OpenAI's.
fn wire_without_address(provider: Option<Provider>, model: &str, keyed: &[Endpoint]) -> Wire {
    match provider {
        Some(Provider::Exactly(wire)) => wire,
        Some(Provider::OpenAi) => Wire::Responses,
        None if model.starts_with("claude") => Wire::Anthropic,
        None if model.starts_with("gemini") => Wire::Gemini,
        None => keyed.first().map_or(Wire::Responses, |endpoint| endpoint.wire),
    }
}

/// Reads `OLLAMA_HOST`, which may lack a scheme, a host or a port.
fn parse_ollama_host(given: &str) -> Option<Url> {
    if given.contains("://") {
        return parse_url(given);
    }
    let missing_host = if given.starts_with(':') { "127.0.0.1" } else { "" };
    let mut url = parse_url(&format!("http://{missing_host}{given}"))?;
    // `Url` reports no port where it is the scheme's usual one.
    if url.port().is_none() && !given.ends_with(":80") {
        url.set_port(Some(OLLAMA_PORT)).ok()?;
    }
    Some(url)
}

fn parse_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_urls_as_people_write_them() {
        for (wire, given, expected) in [
            (Wire::Chat, "http://h/v1/chat/completions/", "http://h/v1"),
            (Wire::Responses, "https://api.openai.com", "https://api.openai.com/v1"),
            (Wire::Chat, "https://r.openai.azure.com/", "https://r.openai.azure.com/openai/v1"),
            (Wire::Anthropic, "http://h/anthropic", "http://h/anthropic/v1"),
            (Wire::Anthropic, "http://h/v1/messages", "http://h/v1"),
            (Wire::Gemini, "http://h", "http://h/v1beta"),
            (Wire::Ollama, "http://u:p@h:1/v1?x=1", "http://h:1"),
        ] {
            assert_eq!(Endpoint::new(wire, given).unwrap().address(), expected);
        }
    }
}
