//! The HTTP client, made at the first request because loading TLS roots is slow.

use std::cell::OnceCell;
use std::time::Duration;

use reqwest::{Certificate, Client, RequestBuilder, Response, Url, redirect};
use serde_json::Value;

use super::Fault;
use crate::config::Endpoint;
use crate::protocol::{MAX_INPUT_BYTES, Wire};
use crate::text::{self, t};

const LONGEST_ERROR: usize = 1 << 16;
const DISCOVERY_PATIENCE: Duration = Duration::from_secs(5);
/// Beside `SSL_CERT_FILE` and `SSL_CERT_DIR`, which the TLS library reads by itself.
const MORE_ROOTS: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

pub struct Http {
    pub endpoint: Endpoint,
    client: OnceCell<Client>,
}

impl Http {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, client: OnceCell::new() }
    }

    /// A POST if there is a body. The response has a status of success.
    pub async fn send(&self, path: &str, body: Option<String>) -> Result<Response, Fault> {
        let client = match self.client.get() {
            Some(client) => client,
            None => client_for(&self.endpoint.base_url)
                .map(|client| self.client.get_or_init(|| client))?,
        };
        let url = self.endpoint.url(path);
        let request = match body {
            Some(body) => client.post(url).header("content-type", "application/json").body(body),
            None => client.get(url),
        };
        let host = self.endpoint.base_url.host_str().unwrap_or_default();
        tracing::debug!("{host}: sending {:?} {path}", self.endpoint.wire);
        let response = self.authorize(request).send().await;
        tracing::debug!("{host}: status {:?}", response.as_ref().ok().map(Response::status));
        succeeded(response?).await
    }

    /// For quick questions about the provider.
    pub async fn json(&self, path: &str, body: Option<Value>) -> Result<Value, Fault> {
        self.json_within(DISCOVERY_PATIENCE, path, body).await
    }

    pub async fn json_within(
        &self,
        patience: Duration,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value, Fault> {
        let exchange = async {
            let (mut response, mut bytes) =
                (self.send(path, body.map(|body| body.to_string())).await?, Vec::new());
            while bytes.len() < MAX_INPUT_BYTES
                && let Some(chunk) = response.chunk().await?
            {
                bytes.extend_from_slice(&chunk);
            }
            let start =
                || text::one_line(&String::from_utf8_lossy(&bytes[..bytes.len().min(300)]), 80);
            serde_json::from_slice(&bytes).map_err(|_| {
                Fault::new(super::Kind::Refused, t!("provider.garbled", start = start()))
            })
        };
        tokio::time::timeout(patience, exchange)
            .await
            .map_err(|_| Fault::passing(t!("provider.silent")))?
    }

    fn authorize(&self, mut request: RequestBuilder) -> RequestBuilder {
        if self.endpoint.wire == Wire::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        let Some(key) = self.endpoint.key.as_ref().map(|key| &key.value) else { return request };
        match self.endpoint.wire {
            Wire::Gemini => request.header("x-goog-api-key", key),
            // Gateways know one header or the other.
            Wire::Anthropic if self.endpoint.vendor().is_none() => {
                request.header("x-api-key", key).bearer_auth(key)
            }
            _ if self.endpoint.host_has(".azure.com") => request.header("api-key", key),
            _ => request.bearer_auth(key),
        }
    }
}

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
    let bundles = MORE_ROOTS.iter().filter_map(|name| std::fs::read(std::env::var_os(name)?).ok());
    builder
        .tls_certs_merge(
            bundles.flat_map(|bundle| Certificate::from_pem_bundle(&bundle).unwrap_or_default()),
        )
        .build()
}

/// Any other could carry the key to another host, or turn the request into a GET.
fn redirection(attempt: redirect::Attempt) -> redirect::Action {
    let earlier = attempt.previous();
    let is_harmless = matches!(attempt.status().as_u16(), 307 | 308)
        && earlier.len() < 5
        && earlier.iter().all(|url| url.origin() == attempt.url().origin());
    if is_harmless { attempt.follow() } else { attempt.stop() }
}

pub fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<std::net::IpAddr>()
            .is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}

async fn succeeded(mut response: Response) -> Result<Response, Fault> {
    if response.status().is_success() {
        return Ok(response);
    }
    let mut body = Vec::new();
    while body.len() < LONGEST_ERROR
        && let Ok(Ok(Some(chunk))) =
            tokio::time::timeout(Duration::from_secs(5), response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }
    Err(Fault::from_response(
        response.status().as_u16(),
        response.headers(),
        &String::from_utf8_lossy(&body),
    ))
}
