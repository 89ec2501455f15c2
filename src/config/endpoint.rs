//! Where a model is served: a protocol, an address and a key.

use reqwest::Url;

use super::address::{Cloud, OLLAMA_PORT, base_path, parse_url, wire_at};
use super::headers::Headers;
use super::key::{Credential, Key};
use super::source::Source;
use super::vendors::Vendor;
use crate::protocol::{Failure, Result, Wire};
use crate::text::t;

/// A server of models.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub wire: Wire,
    pub base_url: Url,
    /// The vendor's variable that set the address, if one did.
    pub address_variable: Option<&'static str>,
    pub key: Option<Key>,
    pub headers: Option<Headers>,
    pub redirected: Option<Redirected>,
}

/// A key or headers of the user's, where the project chose the address that they go to.
#[derive(Clone, Debug, PartialEq)]
pub struct Redirected {
    /// The variable's name, or both names.
    pub variable: String,
    pub source: Source,
}

impl Endpoint {
    /// Takes a base URL as people write it: with or without the version, or the whole endpoint.
    pub fn new(wire: Wire, url: &str) -> Result<Self> {
        let mut base_url = checked_url(url)?;
        let path = base_path(wire, &base_url);
        base_url.set_path(&path);
        Ok(Self {
            wire,
            base_url,
            address_variable: None,
            key: None,
            headers: None,
            redirected: None,
        })
    }

    /// The same, in the protocol that the address suggests.
    pub fn at(url: &str) -> Result<Self> {
        Self::new(wire_at(&checked_url(url)?), url)
    }

    pub fn cloud(&self) -> Option<Cloud> {
        Cloud::at(&self.base_url)
    }

    /// Whether a ChatGPT plan pays, so that a request has no price and keeps to the plan's rules.
    pub fn is_plan(&self) -> bool {
        self.key.as_ref().is_some_and(|key| matches!(key.credential, Credential::Plan(_)))
    }

    pub fn has_ollamas_port(&self) -> bool {
        self.base_url.port() == Some(OLLAMA_PORT)
    }

    /// Sentences that name the settings, beyond a prefix's usual ones, that shape a request.
    pub fn further_settings(&self) -> String {
        let mut sentences = String::new();
        if let Some(name) = self.address_variable {
            sentences += &t!("fault.address_from", name = name);
        }
        if let Some(headers) = &self.headers {
            sentences += &t!("fault.headers_from", name = headers.variable);
        }
        sentences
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

fn checked_url(text: &str) -> Result<Url> {
    parse_url(text).ok_or_else(|| Failure::settings(t!("expected.url")))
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
