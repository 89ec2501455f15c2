//! HTTP to a provider: its key, certificates, redirects and error responses.

use std::cell::OnceCell;
use std::time::Duration;

use reqwest::{Certificate, Client, RequestBuilder, Response, StatusCode, Url, redirect};
use serde_json::Value;

use super::error::{Kind, ProviderError};
use super::key_command;
use crate::config::{Cloud, Credential, Endpoint};
use crate::protocol::{MAX_INPUT_BYTES, Wire};
use crate::sys::LogErr;
use crate::text::{self, t};

/// The most that is read of an error response, and the longest wait for each piece of it.
const LONGEST_ERROR: usize = 1 << 16;
const ERROR_TIMEOUT: Duration = Duration::from_secs(5);
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);
/// Variables that name a file of further root certificates.
/// They count beside `SSL_CERT_FILE` and `SSL_CERT_DIR`, which the TLS library reads by itself.
const MORE_ROOTS: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

/// The connection to one endpoint.
pub struct Http {
    pub endpoint: Endpoint,
    /// Made at the first request, because loading TLS roots is slow.
    client: OnceCell<Client>,
}

impl Http {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, client: OnceCell::new() }
    }

    /// Sends a POST if there is a body, and else a GET. Any status but success is an error.
    pub async fn send(&self, path: &str, body: Option<String>) -> Result<Response, ProviderError> {
        let client = self.client()?;
        let url = self.endpoint.url(path);
        let request = match body {
            Some(body) => client.post(url).header("content-type", "application/json").body(body),
            None => client.get(url),
        };
        // The copy shares the body.
        let spare = request.try_clone();
        let key = self.key(None).await?;
        let mut response = self.send_with(request, key.as_deref(), path).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && let Some(spare) = spare
        {
            let renewed = self.key(key.as_deref()).await?;
            if renewed != key {
                response = self.send_with(spare, renewed.as_deref(), path).await?;
            }
        }
        check_status(response).await
    }

    /// The key to send. One that can be renewed is, if it is the `refused` one.
    async fn key(&self, refused: Option<&str>) -> Result<Option<String>, ProviderError> {
        let Some(key) = &self.endpoint.key else { return Ok(None) };
        Ok(Some(match &key.credential {
            Credential::Fixed(value) => value.clone(),
            Credential::Command(command) => {
                key_command::key(command, &key.variable, refused).await?
            }
        }))
    }

    async fn send_with(
        &self,
        mut request: RequestBuilder,
        key: Option<&str>,
        path: &str,
    ) -> reqwest::Result<Response> {
        let endpoint = &self.endpoint;
        if endpoint.wire == Wire::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        if let Some(key) = key {
            request = self.authorize(request, key);
        }
        // The user's headers replace ours of the same name.
        if let Some(headers) = &endpoint.headers {
            request = request.headers(headers.map.clone());
        }
        let host = endpoint.base_url.host_str().unwrap_or_default();
        tracing::debug!("{host}: sending {:?} {path}", endpoint.wire);
        let response = request.send().await;
        tracing::debug!("{host}: status {:?}", response.as_ref().ok().map(Response::status));
        response
    }

    /// The answer to a quick question about the provider.
    pub async fn json(&self, path: &str, body: Option<Value>) -> Result<Value, ProviderError> {
        self.json_within(DISCOVERY_TIMEOUT, path, body).await
    }

    /// An answer that is one JSON document.
    pub async fn json_within(
        &self,
        timeout: Duration,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value, ProviderError> {
        // Getting a key has a time limit of its own.
        self.key(None).await?;
        let body = body.map(|body| body.to_string());
        let exchange = async { read_json(self.send(path, body).await?).await };
        match tokio::time::timeout(timeout, exchange).await {
            Ok(answer) => answer,
            Err(_) => Err(ProviderError::transient(t!("provider.silent"))),
        }
    }

    fn client(&self) -> reqwest::Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = client_for(&self.endpoint.base_url)?;
        Ok(self.client.get_or_init(|| client))
    }

    /// Adds the key, in the header where this provider looks for it.
    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        let endpoint = &self.endpoint;
        // This is how the access tokens of Microsoft Entra and of Google begin.
        let is_access_token = key.starts_with("eyJ") || key.starts_with("ya29.");
        let is_named_token =
            endpoint.key.as_ref().is_some_and(|key| key.variable.ends_with("_AUTH_TOKEN"));
        match (endpoint.wire, endpoint.cloud()) {
            (_, Some(_)) if is_access_token => request.bearer_auth(key),
            (_, Some(Cloud::Bedrock)) | (Wire::Anthropic, Some(Cloud::Vertex)) => {
                request.bearer_auth(key)
            }
            (Wire::Gemini, _) => request.header("x-goog-api-key", key),
            (Wire::Anthropic, _) if is_named_token || endpoint.vendor().is_some() => {
                request.bearer_auth(key)
            }
            // Gateways know one header or the other.
            (Wire::Anthropic, _) => request.header("x-api-key", key).bearer_auth(key),
            (_, Some(Cloud::Azure)) => request.header("api-key", key),
            _ => request.bearer_auth(key),
        }
    }
}

/// An HTTP client for this address. One on this machine is reached with no proxy.
pub fn client_for(url: &Url) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("elpis/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(20))
        .redirect(redirect::Policy::custom(redirection));
    if is_local(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            return builder.tls_certs_only([]).build();
        }
    }
    builder.tls_certs_merge(more_roots()).build()
}

fn more_roots() -> Vec<Certificate> {
    let mut roots = Vec::new();
    for path in MORE_ROOTS.iter().filter_map(std::env::var_os) {
        if let Some(bundle) = std::fs::read(path).log_err() {
            roots.extend(Certificate::from_pem_bundle(&bundle).log_err().unwrap_or_default());
        }
    }
    roots
}

/// Follows a 307 or 308 within one origin. Any other redirect could carry the key to another host,
/// or turn the request into a GET.
fn redirection(attempt: redirect::Attempt) -> redirect::Action {
    let earlier = attempt.previous();
    let is_harmless = matches!(attempt.status().as_u16(), 307 | 308)
        && earlier.len() < 5
        && earlier.iter().all(|url| url.origin() == attempt.url().origin());
    if is_harmless { attempt.follow() } else { attempt.stop() }
}

/// Whether the address is on this machine.
pub fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<std::net::IpAddr>()
            .is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}

async fn read_json(mut response: Response) -> Result<Value, ProviderError> {
    let mut bytes = Vec::new();
    while bytes.len() < MAX_INPUT_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&bytes).map_err(|_| {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(300)]);
        ProviderError::new(
            Kind::Refused,
            t!("provider.garbled", start = text::one_line(&start, 80)),
        )
    })
}

/// The response if it is a success, and else the error that its body describes.
async fn check_status(mut response: Response) -> Result<Response, ProviderError> {
    if response.status().is_success() {
        return Ok(response);
    }
    let mut body = Vec::new();
    while body.len() < LONGEST_ERROR
        && let Ok(Ok(Some(chunk))) = tokio::time::timeout(ERROR_TIMEOUT, response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }
    let body = String::from_utf8_lossy(&body);
    Err(ProviderError::from_response(response.status().as_u16(), response.headers(), &body))
}
