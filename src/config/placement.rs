//! From the variables to an `Endpoint`. A key goes only to the address that it came with.

use super::address::{OLLAMA_PORT, parse_ollama_host, parse_url, wire_at};
use super::endpoint::{Endpoint, Redirected};
use super::headers::Headers;
use super::key::{Credential, Key};
use super::layers::Layers;
use super::login::Login;
use super::role::Role;
use super::source::Source;
use super::vendors::{VENDORS, Vendor};
use crate::protocol::{Failure, Result, Wire, Word};
use crate::text::t;

/// What a `MODEL_PROVIDER` variable says.
#[derive(Clone, Copy, PartialEq)]
enum Provider {
    /// Plain `openai`, which leaves the choice between its two protocols to the address.
    OpenAi,
    /// A ChatGPT plan.
    Plan,
    Exactly(Wire),
}

impl Provider {
    fn read(layers: &Layers, variable: &str) -> Result<Option<Self>> {
        let expected = || format!("openai, {}, chatgpt", Wire::words().join(", "));
        layers.parsed(variable, expected, |word| match word.to_lowercase().as_str() {
            "openai" => Some(Self::OpenAi),
            "chatgpt" => Some(Self::Plan),
            _ => Wire::from_word(word).map(Self::Exactly),
        })
    }
}

impl Endpoint {
    /// The Ollama at `OLLAMA_HOST`, or else the one on this machine.
    pub fn ollama(layers: &Layers) -> Result<Self> {
        match layers.parsed("OLLAMA_HOST", || t!("expected.url"), parse_ollama_host)? {
            Some(url) => {
                let endpoint = Self::new(Wire::Ollama, url.as_str())?;
                Ok(Self { address_variable: Some("OLLAMA_HOST"), ..endpoint })
            }
            None => Self::new(Wire::Ollama, &format!("http://127.0.0.1:{OLLAMA_PORT}")),
        }
    }

    /// The user's ChatGPT plan, which is at OpenAI's own address whatever the settings say.
    pub fn plan(layers: &Layers) -> Result<Self> {
        let key = Key {
            credential: Credential::Plan(layers.home.clone()),
            variable: "elpis login".to_owned(),
            source: Source::File(Login::path(&layers.home)),
        };
        let openai = Vendor::of(Wire::Responses);
        Ok(Self { key: Some(key), ..Self::new(openai.wire, openai.base_url)? })
    }

    /// By name, the plan if the user is signed in, and the vendors whose own variables hold a key.
    pub fn keyed_vendors(layers: &Layers) -> Result<Vec<(&'static str, Self)>> {
        let mut found = Vec::new();
        // A damaged file counts, so that it is reported when the plan is used.
        if !Login::read(&layers.home).is_ok_and(|login| login.account.is_none()) {
            found.push(("ChatGPT", Self::plan(layers)?));
        }
        for vendor in &VENDORS {
            if vendor.variables.keys().any(|name| layers.source(name).is_some()) {
                found.push((vendor.name, Self::of_vendor(layers, vendor)?));
            }
        }
        found.retain(|(_, endpoint)| endpoint.key.is_some());
        Ok(found)
    }

    /// What the variables under a prefix say. Where they name no place, the model's name may.
    pub(super) fn under(layers: &Layers, prefix: &str, model: &str) -> Result<Self> {
        let url_variable = format!("{prefix}_BASE_URL");
        let provider_variable = format!("{prefix}_MODEL_PROVIDER");
        let provider = Provider::read(layers, &provider_variable)?;
        let url = layers.parsed(&url_variable, || t!("expected.url"), parse_url)?;
        let key = Key::under(layers, prefix)?;
        let headers = Headers::read(layers, &format!("{prefix}_HEADERS"))?;

        if provider == Some(Provider::Plan) {
            let rival = key.map(|key| key.variable).or(url.map(|_| url_variable));
            if let Some(name) = rival {
                return Err(Failure::settings(t!("login.rival", prefix = prefix, name = name)));
            }
            return Ok(Self { headers, ..Self::plan(layers)? });
        }

        // The variables that decide the address. Whoever sets one decides where the key goes.
        let mut deciding = Vec::new();
        let mut endpoint = if let Some(url) = url {
            deciding.push(url_variable);
            let endpoint = Self::new(named_wire(provider, wire_at(&url)), url.as_str())?;
            if key.is_some() { endpoint } else { endpoint.with_vendors_key(layers)? }
        } else if provider == Some(Provider::Exactly(Wire::Ollama)) {
            deciding.push(provider_variable);
            deciding.push("OLLAMA_HOST".to_owned());
            Self::ollama(layers)?
        } else {
            let mut keyed = if key.is_none() { Self::keyed_vendors(layers)? } else { Vec::new() };
            // A plan gives no embeddings.
            if provider.is_some() || prefix == Role::Embedding.prefix(layers) {
                keyed.retain(|(_, endpoint)| !endpoint.is_plan());
            }
            let usual = keyed.first().map_or(Wire::Responses, |(_, endpoint)| endpoint.wire);
            let vendor = Vendor::of(named_wire(provider, wire_of_name(model).unwrap_or(usual)));
            // With nothing set it would all go to OpenAI, so only another vendor is a decision.
            if vendor.wire != Wire::Responses {
                let model_variable = format!("{prefix}_MODEL");
                deciding.push(if provider.is_some() { provider_variable } else { model_variable });
            }
            for role in Role::ALL {
                if role.prefix(layers) == prefix {
                    deciding.push(role.prefix_variable());
                }
            }
            let mut endpoint = match keyed.into_iter().next() {
                Some((_, plan)) if plan.is_plan() && vendor.wire == Wire::Responses => plan,
                _ => Self::of_vendor(layers, vendor)?,
            };
            if let Some(Provider::Exactly(wire)) = provider {
                endpoint.wire = wire;
            }
            endpoint
        };

        if deciding.iter().any(|name| layers.source(name).is_some_and(Source::is_project)) {
            endpoint.redirected = users_own(key.as_ref(), headers.as_ref());
        }
        endpoint.key = key.or(endpoint.key);
        endpoint.headers = headers.or(endpoint.headers);
        Ok(endpoint)
    }

    /// A vendor as its own variables describe it. A project may give the key and nothing else, and
    /// not even that where an address is set, since the two would not have come together.
    fn of_vendor(layers: &Layers, vendor: &Vendor) -> Result<Self> {
        let variables = &vendor.variables;
        let own = layers.without_project();
        let mut endpoint = Self::new(vendor.wire, vendor.base_url)?;
        if let Some(name) = variables.address
            && let Some(url) = own.parsed(name, || t!("expected.url"), parse_url)?
        {
            let wire = match vendor.wire {
                Wire::Responses => named_wire(Some(Provider::OpenAi), wire_at(&url)),
                native => native,
            };
            endpoint = Self { address_variable: Some(name), ..Self::new(wire, url.as_str())? };
        }
        if let Some(name) = variables.headers {
            endpoint.headers = Headers::read(&own, name)?;
        }

        let has_address = variables.address.is_some_and(|name| layers.source(name).is_some());
        let key_layers = if has_address { &own } else { layers };
        let key = variables.key.map_or(Ok(None), |name| Key::read(key_layers, name))?;
        let other = variables.other_key.map_or(Ok(None), |name| Key::read(&own, name))?;
        // Beside a gateway's address, a token is the gateway's and the key may be the vendor's.
        endpoint.key = if endpoint.vendor().is_none() { other.or(key) } else { key.or(other) };
        Ok(endpoint)
    }

    /// Adds the key and headers from a vendor's own variables, if this is the address that they
    /// came with. A gateway may serve strangers under other paths, so its path must match too.
    fn with_vendors_key(self, layers: &Layers) -> Result<Self> {
        for vendor in &VENDORS {
            let is_vendors = self.vendor().is_some_and(|at| at.name == vendor.name);
            let gateway = vendor.variables.address.and_then(|name| layers.text(name).ok()?);
            let is_near = gateway
                .and_then(|gateway| parse_url(&gateway))
                .is_some_and(|gateway| gateway.origin() == self.base_url.origin());
            if !is_vendors && !is_near {
                continue;
            }
            let theirs = Self::of_vendor(layers, vendor)?;
            let is_same_host = theirs.base_url.origin() == self.base_url.origin();
            if is_same_host && (is_vendors || theirs.address() == self.address()) {
                return Ok(Self { key: theirs.key, headers: theirs.headers, ..self });
            }
        }
        Ok(self)
    }
}

/// Those of a key and headers that are the user's and not the project's.
fn users_own(key: Option<&Key>, headers: Option<&Headers>) -> Option<Redirected> {
    let mut settings = Vec::new();
    settings.extend(key.map(|key| (key.variable.as_str(), &key.source)));
    settings.extend(headers.map(|headers| (headers.variable.as_str(), &headers.source)));
    settings.retain(|(_, source)| !source.is_project());
    let (_, source) = settings.first()?;
    let names: Vec<&str> = settings.iter().map(|(name, _)| *name).collect();
    Some(Redirected { variable: names.join(", "), source: (*source).clone() })
}

/// The protocol that was named, or else the one that is suggested.
fn named_wire(provider: Option<Provider>, suggested: Wire) -> Wire {
    match provider {
        Some(Provider::Exactly(wire)) => wire,
        Some(Provider::Plan) => Wire::Responses,
        Some(Provider::OpenAi) if suggested != Wire::Responses => Wire::Chat,
        Some(Provider::OpenAi) | None => suggested,
    }
}

/// The protocol of the vendor whose model this is, by its name.
fn wire_of_name(model: &str) -> Option<Wire> {
    if model.starts_with("claude") {
        Some(Wire::Anthropic)
    } else if model.starts_with("gemini") {
        Some(Wire::Gemini)
    } else {
        None
    }
}
