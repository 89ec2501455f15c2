//! Logging in to a server, and keeping its tokens in the user's home.

use std::path::{Path, PathBuf};

use axum::extract::RawQuery;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

use super::config::{OAuth, OAuthClient};
use super::error::McpError;
use crate::config::files;
use crate::protocol::Hash;
use crate::sys::sandbox::OwnPort;
use crate::sys::{LogErr, console, off_thread};
use crate::text::t;

/// Where rmcp keeps the tokens of one server.
struct TokenStore {
    file: PathBuf,
    client_secret: Option<String>,
}

/// The contents of a token file. The secret is needed again to refresh a token.
#[derive(Serialize, Deserialize)]
struct Saved {
    credentials: StoredCredentials,
    client_secret: Option<String>,
}

/// Tokens are kept by address and not by name, so that no file can have one sent elsewhere.
fn token_file(home: &Path, url: &str) -> PathBuf {
    home.join("tokens").join(Hash::of(url).0)
}

async fn read_saved(file: &Path) -> Option<Saved> {
    let file = file.to_owned();
    let bytes = off_thread(move || std::fs::read(file)).await.ok()?;
    serde_json::from_slice(&bytes).log_err()
}

#[async_trait::async_trait]
impl CredentialStore for TokenStore {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(read_saved(&self.file).await.map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let saved =
            serde_json::json!(Saved { credentials, client_secret: self.client_secret.clone() });
        let file = self.file.clone();
        off_thread(move || files::write_private(&file, saved.to_string()))
            .await
            .map_err(|failure| AuthError::InternalError(failure.message))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        std::fs::remove_file(&self.file).log_err();
        Ok(())
    }
}

/// What authorizes requests to this server, if the user has logged in to it.
pub(super) async fn logged_in(
    home: &Path,
    url: &str,
) -> Result<Option<AuthorizationManager>, McpError> {
    let file = token_file(home, url);
    let Some(saved) = read_saved(&file).await else { return Ok(None) };
    let mut manager = AuthorizationManager::new(url).await?;
    manager.set_credential_store(TokenStore { file, client_secret: saved.client_secret.clone() });
    if !manager.initialize_from_store().await? {
        return Ok(None);
    }
    if let Some(secret) = saved.client_secret {
        let client = OAuthClientConfig::new(saved.credentials.client_id, url);
        manager.configure_client(client.with_client_secret(secret))?;
    }
    Ok(Some(manager))
}

/// Runs the authorization-code flow in the user's browser. If no client was registered
/// beforehand, one is registered now.
pub async fn log_in(
    home: &Path,
    url: &str,
    challenge: Option<&str>,
    registered: OAuth,
) -> Result<(), McpError> {
    let wanted = registered.callback_port.unwrap_or(0);
    let listener = TcpListener::bind(("127.0.0.1", wanted))
        .await
        .map_err(|error| McpError::Failed(format!("127.0.0.1:{wanted}: {error}")))?;
    let port = listener.local_addr()?.port();
    let _own = OwnPort::mark(port);
    // An address with a fixed port was registered for Claude Code, which spells it this way.
    let host = if registered.callback_port.is_some() { "localhost" } else { "127.0.0.1" };
    let redirect = format!("http://{host}:{port}/callback");
    let mut manager = AuthorizationManager::new(url).await?;
    let resolved = manager.resolve_metadata_from_challenge(challenge).await?;
    manager.set_metadata(resolved.metadata);
    let client = match registered.client {
        Some(client) => client,
        None => register(&mut manager, &redirect).await?,
    };
    let store = TokenStore { file: token_file(home, url), client_secret: client.secret.clone() };
    manager.set_credential_store(store);
    let mut request = AuthorizationRequest::new(&redirect).with_preregistered_client(client.id);
    request.client_secret = client.secret;
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;

    let (sender, mut queries) = tokio::sync::mpsc::channel(1);
    let callback = async move |RawQuery(query): RawQuery| {
        sender.send(query.unwrap_or_default()).await.log_err();
        t!("mcp.login_page")
    };
    let router = axum::Router::new().route("/callback", axum::routing::get(callback));
    let callback_server = tokio::spawn(axum::serve(listener, router).into_future());
    console::report(&t!("mcp.login_at", url = session.get_authorization_url()));
    console::open_browser(session.get_authorization_url());
    let query = queries.recv().await.unwrap_or_default();
    let exchanged = session.handle_callback_url(&format!("{redirect}?{query}")).await;
    callback_server.abort();
    exchanged?;
    Ok(())
}

async fn register(
    manager: &mut AuthorizationManager,
    redirect: &str,
) -> Result<OAuthClient, McpError> {
    let scopes = manager.select_scopes(None, &[]);
    let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
    let registered = manager.register_client("elpis", redirect, &scopes).await?;
    Ok(OAuthClient { id: registered.client_id, secret: registered.client_secret })
}
