//! Logging in to a server, and keeping its tokens in the user's home.

use std::path::{Path, PathBuf};

use axum::extract::RawQuery;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};

use super::error::McpError;
use crate::config::files;
use crate::protocol::Hash;
use crate::sys::console;
use crate::text::t;

/// Kept by address, so that no file can have a token sent elsewhere.
struct Tokens {
    file: PathBuf,
    client_secret: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    credentials: StoredCredentials,
    client_secret: Option<String>,
}

fn file(home: &Path, url: &str) -> PathBuf {
    home.join("tokens").join(Hash::of(url).0)
}

fn saved(file: &Path) -> Option<Saved> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(saved(&self.file).map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let saved =
            serde_json::json!(Saved { credentials, client_secret: self.client_secret.clone() });
        files::write_private(&self.file, saved.to_string())
            .map_err(|failure| AuthError::InternalError(failure.message))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        _ = std::fs::remove_file(&self.file);
        Ok(())
    }
}

/// The tokens come back afterwards, so a login that fails does not log the user out.
pub async fn logged_out(home: &Path, url: &str, work: impl Future<Output = ()>) {
    let (own, aside) = (file(home, url), file(home, url).with_extension("aside"));
    _ = std::fs::rename(&own, &aside);
    work.await;
    _ = std::fs::rename(aside, own);
}

pub async fn logged_in(home: &Path, url: &str) -> Result<Option<AuthorizationManager>, McpError> {
    let Some(Saved { credentials, client_secret }) = saved(&file(home, url)) else {
        return Ok(None);
    };
    let mut manager = AuthorizationManager::new(url).await?;
    manager.set_credential_store(Tokens {
        file: file(home, url),
        client_secret: client_secret.clone(),
    });
    if !manager.initialize_from_store().await? {
        return Ok(None);
    }
    if let Some(secret) = client_secret {
        manager.configure_client(
            OAuthClientConfig::new(credentials.client_id, url).with_client_secret(secret),
        )?;
    }
    Ok(Some(manager))
}

/// The authorization-code flow, in the user's browser. `client` is an id and a secret that were registered beforehand.
pub async fn log_in(
    home: &Path,
    url: &str,
    challenge: Option<&str>,
    client: Option<(String, Option<String>)>,
) -> Result<(), McpError> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let redirect = format!("http://{}/callback", listener.local_addr()?);
    let mut manager = AuthorizationManager::new(url).await?;
    manager.set_metadata(manager.resolve_metadata_from_challenge(challenge).await?.metadata);
    let (id, secret) = match client {
        Some(client) => client,
        None => {
            let scopes = manager.select_scopes(None, &[]);
            let registered = manager
                .register_client(
                    "elpis",
                    &redirect,
                    &Vec::from_iter(scopes.iter().map(String::as_str)),
                )
                .await?;
            (registered.client_id, registered.client_secret)
        }
    };
    manager.set_credential_store(Tokens { file: file(home, url), client_secret: secret.clone() });
    let mut request = AuthorizationRequest::new(&redirect).with_preregistered_client(id);
    request.client_secret = secret;
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;

    let (sender, mut queries) = tokio::sync::mpsc::channel(1);
    let callback = async move |RawQuery(query): RawQuery| {
        _ = sender.send(query.unwrap_or_default()).await;
        t!("mcp.login_page")
    };
    let server = tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/callback", axum::routing::get(callback)))
            .into_future(),
    );
    console::report(&t!("mcp.login_at", url = session.get_authorization_url()));
    console::open_browser(session.get_authorization_url());
    let query = queries.recv().await.unwrap_or_default();
    let exchanged = session.handle_callback_url(&format!("{redirect}?{query}")).await;
    server.abort();
    Ok(exchanged.map(drop)?)
}
