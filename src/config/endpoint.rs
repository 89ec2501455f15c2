//! Where a model is served: a protocol, an address and a key.

use std::fmt;

use reqwest::Url;

use super::{Layers, Source, VENDORS, Vendor};
use crate::protocol::{Failure, Result, Wire, Word};
use crate::text::t;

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
        let found = layers.text(variable)?.zip(layers.source(variable));
        found.map(|(value, source)| Self::new(value, variable, source.clone())).transpose()
    }
}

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
        let endings =
            ["/", "/chat/completions", "/responses", "/messages", "/embeddings", "/api/chat"];
        let path =
            endings.iter().fold(base_url.path(), |path, ending| path.trim_end_matches(ending));
        let has_version = path.rsplit('/').next().is_some_and(|last| last.starts_with("v1"));
        let is_azure = base_url.host_str().is_some_and(|host| host.ends_with(".openai.azure.com"));
        let path = match wire {
            Wire::Anthropic if !has_version => format!("{path}/v1"),
            Wire::Gemini if !has_version => format!("{path}/v1beta"),
            Wire::Ollama => path.trim_end_matches("/v1").trim_end_matches("/api").to_owned(),
            _ if path.is_empty() && is_azure => "/openai/v1".to_owned(),
            _ if path.is_empty() && base_url.host_str() == Some("api.openai.com") => {
                "/v1".to_owned()
            }
            _ => path.to_owned(),
        };
        base_url.set_path(&path);
        Ok(Self { wire, base_url, key: None, redirects_key: false })
    }

    /// The Ollama at `OLLAMA_HOST`, which may lack a scheme, a host or a port.
    pub fn ollama(layers: &Layers) -> Result<Self> {
        let complete = |given: &str| {
            if given.contains("://") {
                return parse_url(given);
            }
            let mut url = parse_url(&format!(
                "http://{}{given}",
                if given.starts_with(':') { "127.0.0.1" } else { "" }
            ))?;
            let port = url.port().unwrap_or(if given.ends_with(":80") { 80 } else { 11434 });
            url.set_port(Some(port)).ok().map(|()| url)
        };
        let url = layers.parsed("OLLAMA_HOST", || t!("expected.url"), complete)?;
        Self::new(Wire::Ollama, url.as_ref().map_or("http://127.0.0.1:11434", Url::as_str))
    }

    /// The vendors that the user has a key for, under the vendor's own variable.
    pub fn keyed_vendors(layers: &Layers) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for vendor in &VENDORS {
            let endpoint = Self::new(vendor.wire, vendor.base_url)?.with_vendor_key(layers)?;
            found.extend(Some(endpoint).filter(|endpoint| endpoint.key.is_some()));
        }
        Ok(found)
    }

    /// What the variables under a prefix say. Where they name no place, the model's name may.
    pub(super) fn under(layers: &Layers, prefix: &str, model: &str) -> Result<Self> {
        let [url_variable, wire_variable, key_variable, model_variable] =
            ["BASE_URL", "MODEL_PROVIDER", "API_KEY", "MODEL"]
                .map(|suffix| format!("{prefix}_{suffix}"));
        let expected = || format!("openai, {}", Wire::words().join(", "));
        // `Some(None)` is plain `openai`, which leaves the protocol to the address.
        let provider = layers.parsed(&wire_variable, expected, |word| {
            if word.eq_ignore_ascii_case("openai") {
                Some(None)
            } else {
                Wire::from_word(word).map(Some)
            }
        })?;
        let url = layers.parsed(&url_variable, || t!("expected.url"), parse_url)?;
        let key = Key::read(layers, &key_variable)?;

        let by_name = [("claude", Wire::Anthropic), ("gemini", Wire::Gemini)]
            .into_iter()
            .find_map(|(start, wire)| model.starts_with(start).then_some(wire));
        let (endpoint, deciding) = match (url, provider) {
            (Some(url), _) => {
                let usual = match Vendor::at(&url).map_or(Wire::Chat, |vendor| vendor.wire) {
                    Wire::Responses => Wire::Responses,
                    _ if provider.is_some() || url.path().contains("/openai") => Wire::Chat,
                    native => native,
                };
                (Self::new(provider.flatten().unwrap_or(usual), url.as_str())?, vec![url_variable])
            }
            (None, Some(Some(Wire::Ollama))) => {
                (Self::ollama(layers)?, vec![wire_variable, "OLLAMA_HOST".to_owned()])
            }
            (None, _) => {
                let keyed = if key.is_none() { Self::keyed_vendors(layers)? } else { Vec::new() };
                let guess = || by_name.or(keyed.first().map(|endpoint| endpoint.wire));
                let wire = provider.unwrap_or_else(guess).unwrap_or(Wire::Responses);
                let deciding = if provider.is_some() { wire_variable } else { model_variable };
                let choosers = super::Role::ALL
                    .into_iter()
                    .filter(|role| role.prefix(layers) == prefix)
                    .map(super::Role::prefix_variable);
                let strays = Vendor::of(wire).wire != Wire::Responses;
                (
                    Self::new(wire, Vendor::of(wire).base_url)?,
                    strays.then_some(deciding).into_iter().chain(choosers).collect(),
                )
            }
        };
        let Some(key) = key else { return endpoint.with_vendor_key(layers) };
        let by_project =
            deciding.iter().any(|name| layers.source(name).is_some_and(Source::is_project));
        Ok(Self {
            redirects_key: by_project && !key.source.is_project(),
            key: Some(key),
            ..endpoint
        })
    }

    /// A vendor's key goes to that vendor's own address, and nowhere else.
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
        format!(
            "{}{}",
            self.base_url.origin().ascii_serialization(),
            self.base_url.path().trim_end_matches('/')
        )
    }

    /// `path` may have a query, and starts from the host if it starts with a slash.
    pub fn url(&self, path: &str) -> Url {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let mut url = self.base_url.clone();
        let base = format!("{}/", self.base_url.path().trim_end_matches('/'));
        url.set_path(&format!("{}{path}", if path.starts_with('/') { "" } else { &base }));
        if let Some((name, value)) = query.split_once('=') {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }
}

fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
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
