//! Requests to one endpoint, with its key and headers.

use std::cell::OnceCell;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde_json::Value;

use super::error::ProviderError;
use super::transport::{check_status, client_for, read_json};
use super::{chatgpt, key_command};
use crate::config::{Cloud, Credential, Endpoint};
use crate::protocol::Wire;
use crate::text::t;

const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);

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
            Credential::Plan(home) => chatgpt::access_token(home, refused).await?,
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
