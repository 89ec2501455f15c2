//! Plain HTTP: certificates, proxies, redirects and error responses.

use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, Response, Url, redirect};
use serde_json::Value;

use super::error::{Kind, ProviderError};
use crate::protocol::MAX_INPUT_BYTES;
use crate::sys::LogErr;
use crate::text::{self, t};

/// The most that is read of an error response, and the longest wait for each piece of it.
const LONGEST_ERROR: usize = 1 << 16;
const ERROR_TIMEOUT: Duration = Duration::from_secs(5);
/// Variables that name a file of further root certificates.
/// They count beside `SSL_CERT_FILE` and `SSL_CERT_DIR`, which the TLS library reads by itself.
const MORE_ROOTS: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

/// An HTTP client for this address. One on this machine is reached with no proxy.
pub fn client_for(url: &Url) -> reqwest::Result<Client> {
    client_builder(url).build()
}

pub fn client_builder(url: &Url) -> ClientBuilder {
    let mut builder = Client::builder()
        .user_agent(concat!("elpis/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(20))
        .redirect(redirect::Policy::custom(redirection));
    if is_local(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            return builder.tls_certs_only([]);
        }
    }
    builder.tls_certs_merge(more_roots())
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

pub async fn read_json(mut response: Response) -> Result<Value, ProviderError> {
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
pub async fn check_status(mut response: Response) -> Result<Response, ProviderError> {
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
