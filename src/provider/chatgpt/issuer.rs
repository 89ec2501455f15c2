//! Requests to OpenAI's authorization server.

use std::time::Duration;

use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use crate::config::{Secrets, Tokens};
use crate::provider::error::{Kind, ProviderError};
use crate::provider::transport::{check_status, client_for, read_json};
use crate::text::t;

pub const ISSUER: &str = "https://auth.openai.com";
/// What the tokens are for.
pub const RESOURCE: &str = "https://api.openai.com/v1";
pub const TIMEOUT: Duration = Duration::from_secs(20);

/// Names and values, for a query or a form.
pub type Fields<'a> = [(&'a str, &'a str)];

/// The answer of the token endpoint.
#[derive(Deserialize)]
pub struct Grant {
    access_token: String,
    refresh_token: String,
    expires_in: u32,
    #[serde(default)]
    pub id_token: String,
    #[serde(default)]
    pub scope: String,
}

impl Grant {
    pub fn tokens(self) -> Tokens {
        let expires = jiff::Timestamp::now().as_second() + i64::from(self.expires_in);
        Tokens { access: self.access_token, refresh: self.refresh_token, expires }
    }
}

pub fn url(path: &str, query: &Fields) -> Result<Url, ProviderError> {
    let mut url = Url::parse(&format!("{ISSUER}{path}"))
        .map_err(|error| ProviderError::new(Kind::Refused, error.to_string()))?;
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    Ok(url)
}

/// Exchanges a code or a refresh token for tokens.
pub async fn grant(form: &Fields<'_>) -> Result<Grant, ProviderError> {
    let answer = read_json(post("/api/accounts/oauth/token", form).await?).await?;
    let grant: Grant = serde_json::from_value(answer)
        .map_err(|_| ProviderError::transient(t!("login.no_tokens")))?;
    Secrets::learn(&grant.access_token);
    Secrets::learn(&grant.refresh_token);
    Ok(grant)
}

pub async fn revoke(refresh_token: &str, client_id: &str) -> Result<(), ProviderError> {
    let form =
        [("token", refresh_token), ("token_type_hint", "refresh_token"), ("client_id", client_id)];
    post("/api/accounts/oauth/revoke", &form).await?;
    Ok(())
}

/// The set of keys with which it signs ID tokens.
pub async fn signing_keys() -> Result<Value, ProviderError> {
    let url = url("/.well-known/jwks.json", &[])?;
    let response = client_for(&url)?.get(url).timeout(TIMEOUT).send().await?;
    read_json(check_status(response).await?).await
}

async fn post(path: &str, form: &Fields<'_>) -> Result<reqwest::Response, ProviderError> {
    // A form is encoded as a query is.
    let body = url(path, form)?.query().unwrap_or_default().to_owned();
    let url = url(path, &[])?;
    let request = client_for(&url)?.post(url).timeout(TIMEOUT).body(body);
    let request = request.header("content-type", "application/x-www-form-urlencoded");
    check_status(request.send().await?).await
}
