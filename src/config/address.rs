//! What an address says: whose cloud it is in, which protocol it speaks, and where its routes lie.

use reqwest::Url;

use super::vendors::Vendor;
use crate::protocol::Wire;

pub const OLLAMA_PORT: u16 = 11434;

/// A cloud that serves other vendors' models, at an address of the customer's own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cloud {
    Azure,
    Bedrock,
    Vertex,
}

impl Cloud {
    /// Vertex is known by its path, which a gateway in front of it keeps.
    pub fn at(url: &Url) -> Option<Self> {
        let host = url.host_str().unwrap_or_default();
        let is_amazons = host.ends_with(".amazonaws.com") || host.ends_with(".api.aws");
        if url.path().contains("/publishers/") {
            Some(Self::Vertex)
        } else if host.ends_with(".azure.com") {
            Some(Self::Azure)
        } else if is_amazons && host.starts_with("bedrock") {
            Some(Self::Bedrock)
        } else {
            None
        }
    }
}

/// The path under which a protocol's routes lie, from a URL that may say more or less than that.
pub fn base_path(wire: Wire, url: &Url) -> String {
    let mut path = url.path();
    for route in ["/", "/chat/completions", "/responses", "/messages", "/embeddings", "/api/chat"] {
        path = path.trim_end_matches(route);
    }
    let has_version = path.rsplit('/').next().is_some_and(|last| last.starts_with("v1"));
    let cloud = Cloud::at(url);
    match wire {
        _ if cloud == Some(Cloud::Vertex) => {
            path.split("/models").next().unwrap_or(path).to_owned()
        }
        Wire::Anthropic if !has_version => format!("{path}/v1"),
        Wire::Gemini if !has_version => format!("{path}/v1beta"),
        Wire::Ollama => path.trim_end_matches("/v1").trim_end_matches("/api").to_owned(),
        _ if !path.is_empty() => path.to_owned(),
        _ if is_azure_resource(url) => "/openai/v1".to_owned(),
        _ if cloud == Some(Cloud::Bedrock) => "/openai/v1".to_owned(),
        _ if url.host_str() == Some("api.openai.com") => "/v1".to_owned(),
        _ => String::new(),
    }
}

/// The protocol that an address suggests: by its last route, its cloud or its vendor. Chat
/// Completions is for any other server, and for a vendor's OpenAI-compatible routes.
pub fn wire_at(url: &Url) -> Wire {
    let path = url.path().trim_end_matches('/');
    if path.ends_with("/responses") {
        return Wire::Responses;
    }
    if path.ends_with("/messages") {
        return Wire::Anthropic;
    }
    if let Some(cloud) = Cloud::at(url) {
        let is_chat_route = path.ends_with("/chat/completions") || path.contains("/deployments/");
        let has_responses = cloud == Cloud::Bedrock
            || path.starts_with("/openai")
            || (path.is_empty() && is_azure_resource(url));
        return match cloud {
            _ if is_chat_route => Wire::Chat,
            _ if path.contains("/anthropic") => Wire::Anthropic,
            Cloud::Vertex => Wire::Gemini,
            Cloud::Azure | Cloud::Bedrock if has_responses => Wire::Responses,
            Cloud::Azure | Cloud::Bedrock => Wire::Chat,
        };
    }
    match Vendor::at(url) {
        Some(vendor) if !path.contains("/openai") => vendor.wire,
        _ => Wire::Chat,
    }
}

/// Whether it is one of Azure's hosts for OpenAI's routes. Any server may be under `azure.com`.
fn is_azure_resource(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let domains = [".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"];
    domains.iter().any(|domain| host.ends_with(domain))
}

/// Reads `OLLAMA_HOST`, which may lack a scheme, a host or a port.
pub fn parse_ollama_host(given: &str) -> Option<Url> {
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

pub fn parse_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_tells_its_protocol_and_its_base() {
        for (given, wire, base) in [
            ("http://h/v1", Wire::Chat, "/v1"),
            ("http://h/v1/responses/", Wire::Responses, "/v1"),
            ("http://h/v1/messages", Wire::Anthropic, "/v1"),
            ("https://api.openai.com", Wire::Responses, "/v1"),
            (
                "https://generativelanguage.googleapis.com/v1beta/openai",
                Wire::Chat,
                "/v1beta/openai",
            ),
            ("https://r.openai.azure.com", Wire::Responses, "/openai/v1"),
            ("https://r.cognitiveservices.azure.com/openai/v1/", Wire::Responses, "/openai/v1"),
            ("https://r.openai.azure.com/openai/v1/chat/completions", Wire::Chat, "/openai/v1"),
            (
                "https://r.openai.azure.com/openai/deployments/d",
                Wire::Chat,
                "/openai/deployments/d",
            ),
            ("https://r.services.ai.azure.com/anthropic", Wire::Anthropic, "/anthropic/v1"),
            ("https://vm.cloudapp.azure.com/v1", Wire::Chat, "/v1"),
            ("https://bedrock-runtime.us-east-1.amazonaws.com", Wire::Responses, "/openai/v1"),
            (
                "https://bedrock-mantle.us-east-1.api.aws/anthropic",
                Wire::Anthropic,
                "/anthropic/v1",
            ),
            (
                "http://h/v1/publishers/anthropic/models/m",
                Wire::Anthropic,
                "/v1/publishers/anthropic",
            ),
            ("http://h/v1/publishers/google", Wire::Gemini, "/v1/publishers/google"),
        ] {
            let url = parse_url(given).unwrap();
            assert_eq!((wire_at(&url), base_path(wire, &url).as_str()), (wire, base), "{given}");
        }
    }
}
