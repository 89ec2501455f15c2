//! The models that elpis knows without asking: their sizes, abilities and prices.
//!
//! `scripts/catalogue.py` writes the data, which is compiled in and never fetched.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::{Endpoint, Price};
use crate::protocol::Wire;
use crate::sys::LogErr;

/// What clouds put before a maker's name for a model, as in `us.anthropic.claude-…`.
const MAKERS: [&str; 2] = ["anthropic.", "openai."];

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    serde_json::from_str(include_str!("catalogue.json")).log_err().unwrap_or_default()
});

#[derive(Default, Deserialize)]
struct Catalogue {
    date: String,
    /// A model's maker comes before those that also serve it.
    providers: Vec<Provider>,
}

#[derive(Deserialize)]
struct Provider {
    hosts: Vec<String>,
    default: String,
    models: Vec<Known>,
}

/// One model of the catalogue. `None` means that the catalogue does not say.
#[derive(Deserialize)]
pub struct Known {
    name: String,
    /// In tokens. It ends where a long prompt starts to cost more.
    pub window: u64,
    pub max_output: Option<u64>,
    pub tools: Option<bool>,
    pub vision: Option<bool>,
    /// It takes an effort level rather than a budget.
    pub adaptive: Option<bool>,
    #[serde(default)]
    pub refused_efforts: Vec<String>,
    /// The longest that the provider keeps a prefix which is not used.
    pub cache_minutes: u64,
    /// The cheapest first.
    #[serde(default)]
    prices: Vec<Tier>,
}

/// The price of a request that has more than so many tokens.
#[derive(Deserialize)]
struct Tier {
    #[serde(default)]
    above: u64,
    #[serde(flatten)]
    price: Price,
}

impl Known {
    pub fn price(&self, input_tokens: u64) -> Option<Price> {
        let tier = self.prices.iter().rfind(|tier| tier.above < input_tokens.max(1))?;
        Some(tier.price)
    }
}

/// The day on which the data was taken.
pub fn date() -> &'static str {
    &CATALOGUE.date
}

/// The model as this provider serves it. A gateway or a cloud is taken to serve its maker's.
pub fn find(endpoint: &Endpoint, name: &str) -> Option<&'static Known> {
    let providers = match provider_at(endpoint) {
        Some(provider) => std::slice::from_ref(provider),
        None => &CATALOGUE.providers,
    };
    let models = || providers.iter().flat_map(|provider| &provider.models);
    let alias = alias_of(name);
    models()
        .find(|known| known.name == name)
        .or_else(|| models().find(|known| alias_of(&known.name) == alias))
}

/// Whether this is the model that some provider's users start on.
pub fn is_default(endpoint: &Endpoint, name: &str) -> bool {
    let is_its_default = |provider: &Provider| alias_of(&provider.default) == alias_of(name);
    match provider_at(endpoint) {
        Some(provider) => is_its_default(provider),
        None => CATALOGUE.providers.iter().any(is_its_default),
    }
}

/// The model to start on where there is no list to choose from. A gateway that speaks one
/// vendor's own protocol gets that vendor's.
pub fn default_at(endpoint: &Endpoint) -> Option<&'static str> {
    let of_protocol = || match endpoint.wire {
        Wire::Responses => provider_on("api.openai.com"),
        Wire::Anthropic => provider_on("api.anthropic.com"),
        Wire::Gemini => provider_on("generativelanguage.googleapis.com"),
        Wire::Chat | Wire::Ollama => None,
    };
    Some(&provider_at(endpoint).or_else(of_protocol)?.default)
}

fn provider_at(endpoint: &Endpoint) -> Option<&'static Provider> {
    provider_on(endpoint.base_url.host_str()?)
}

fn provider_on(host: &str) -> Option<&'static Provider> {
    CATALOGUE.providers.iter().find(|provider| provider.hosts.iter().any(|own| own == host))
}

/// A model's name without what tells snapshots and resellers apart.
pub fn alias_of(name: &str) -> String {
    let mut name = name.rsplit('/').next().unwrap_or(name);
    for maker in MAKERS {
        name = name.rsplit(maker).next().unwrap_or(name);
    }
    let name = name.split('@').next().unwrap_or(name);
    let name = name.trim_end_matches(":latest").trim_end_matches(":0").trim_end_matches("-v1");
    let alias = name.to_lowercase().replace('.', "-");
    let is_date = |rest: &str| rest.bytes().filter(u8::is_ascii_digit).count() == 8;
    match alias.rfind("-20") {
        Some(at) if is_date(&alias[at..]) => alias[..at].to_owned(),
        // The day of the month can be the 20th.
        Some(at) if at > 8 && alias.get(at - 8..).is_some_and(is_date) => alias[..at - 8].into(),
        Some(_) | None => alias,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(address: &str) -> Endpoint {
        Endpoint::new(Wire::Chat, address).unwrap()
    }

    #[test]
    fn each_providers_default_has_tools_and_a_price() {
        assert!(CATALOGUE.providers.len() >= 10);
        for provider in &CATALOGUE.providers {
            let endpoint = at(&format!("https://{}", provider.hosts[0]));
            let known = find(&endpoint, &provider.default).unwrap();
            assert_eq!(known.tools, Some(true), "{}", known.name);
            assert!(known.price(1).unwrap().output > 0.0, "{}", known.name);
        }
    }

    #[test]
    fn a_model_is_found_under_the_names_that_resellers_give_it() {
        for name in [
            "claude-haiku-4-5-20251001",
            "claude-haiku-4-5-2025-10-20",
            "anthropic/claude-haiku-4.5",
            "claude-haiku-4-5@20251001",
            "us.anthropic.claude-haiku-4-5-20251001-v1:0",
        ] {
            assert_eq!(find(&at("http://gateway"), name).unwrap().name, "claude-haiku-4-5");
        }
        assert!(find(&at("http://gateway"), "anthropic/claude-haiku-4.5:free").is_none());
    }

    #[test]
    fn a_provider_has_its_own_price_for_anothers_model() {
        let price = |address| find(&at(address), "deepseek-v4-pro").unwrap().price(1);
        assert_eq!(price("http://gateway"), price("https://api.deepseek.com"));
        assert_ne!(price("http://gateway"), price("https://dashscope-intl.aliyuncs.com"));
    }

    #[test]
    fn the_window_ends_where_the_price_rises() {
        let known = find(&at("https://api.openai.com"), "gpt-6.2-sol").unwrap();
        assert_eq!(known.window, 272_000);
        assert!(known.price(272_001).unwrap().input > known.price(272_000).unwrap().input);
    }
}
