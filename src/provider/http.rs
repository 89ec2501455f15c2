//! The HTTP client, made at the first request because loading TLS roots is slow.

use std::cell::OnceCell;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response, Url, redirect};

use super::Fault;

const LONGEST_ERROR: usize = 1 << 16;

#[derive(Default)]
pub struct Http(OnceCell<Client>);

impl Http {
    pub fn client(&self, url: &Url) -> Result<&Client, Fault> {
        if let Some(client) = self.0.get() {
            return Ok(client);
        }
        let client = client_for(url)?;
        Ok(self.0.get_or_init(|| client))
    }
}

pub fn client_for(url: &Url) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("elpis/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(20))
        // A redirect could carry the key to another host.
        .redirect(redirect::Policy::none());
    if is_local(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build()
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<std::net::IpAddr>()
            .is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}

/// The response, if its status is a success.
pub async fn send(request: RequestBuilder) -> Result<Response, Fault> {
    let mut response = request.send().await?;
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
