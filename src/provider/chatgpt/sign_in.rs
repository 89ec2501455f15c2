//! One attempt to sign in: the page to open, the browser's return, and the exchange of its code.

use std::path::{Path, PathBuf};

use axum::extract::RawQuery;
use axum::http::StatusCode;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::issuer::{self, RESOURCE};
use super::{identity, tokens};
use crate::config::Login;
use crate::protocol::{Failure, FailureKind, Result};
use crate::sys::sandbox::OwnPort;
use crate::text::t;

/// Any other port will do if this one is taken.
const USUAL_PORT: u16 = 1455;
const CALLBACK: &str = "/auth/callback";
/// Stands for a client id at the first sign-in, which issues the real one.
const UNREGISTERED: &str = "dynamic_agent_client";
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";
const OTHER_SCOPES: &str = "openid profile email offline_access resource.invoke";

/// An attempt that waits for the browser. Dropping it closes its port.
pub struct SignIn {
    home: PathBuf,
    login: Login,
    redirect: String,
    state: String,
    nonce: String,
    verifier: String,
    returns: mpsc::Receiver<String>,
    server: JoinHandle<std::io::Result<()>>,
    _own_port: OwnPort,
}

impl SignIn {
    pub async fn start(home: &Path) -> Result<Self> {
        let login = with_host_id(home).await?;
        let listener = match TcpListener::bind(("127.0.0.1", USUAL_PORT)).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind("127.0.0.1:0").await.map_err(failed)?,
        };
        let port = listener.local_addr().map_err(failed)?.port();
        let redirect = format!("http://127.0.0.1:{port}{CALLBACK}");
        let state = random_text()?;
        let (sender, returns) = mpsc::channel(1);
        let router = callback_router(redirect.clone(), state.clone(), sender);
        Ok(Self {
            home: home.to_owned(),
            login,
            redirect,
            state,
            nonce: random_text()?,
            verifier: random_text()?,
            returns,
            _own_port: OwnPort::mark(port),
            server: tokio::spawn(axum::serve(listener, router).into_future()),
        })
    }

    /// The page on which the user signs in.
    pub fn page(&self) -> Result<String> {
        let scope = format!("{OTHER_SCOPES} {PLAN_SCOPE}");
        let challenge = URL_SAFE_NO_PAD.encode(Sha256::digest(&self.verifier));
        let mut query = vec![
            ("client_id", self.login.client_id.as_deref().unwrap_or(UNREGISTERED)),
            ("ext_agent_host_id", &self.login.host_id),
            ("response_type", "code"),
            ("redirect_uri", &self.redirect),
            ("resource", RESOURCE),
            ("scope", &scope),
            ("state", &self.state),
            ("nonce", &self.nonce),
            ("code_challenge_method", "S256"),
            ("code_challenge", &challenge),
        ];
        if self.login.client_id.is_none() {
            query.push(("agent_name_hint", "elpis"));
        }
        let url = issuer::url("/api/accounts/authorize", &query);
        Ok(url.map_err(|error| failed(error.message))?.into())
    }

    /// Waits for a browser on this machine, and gives the address that it came back to.
    pub async fn returned(&mut self) -> String {
        self.returns.recv().await.unwrap_or_default()
    }

    /// Whether a pasted address is the end of this attempt.
    pub fn is_its_end(&self, address: &str) -> bool {
        field(address, "state").as_ref() == Some(&self.state)
    }

    /// Gets and stores the tokens. Returns the account's name.
    pub async fn finish(self, address: &str) -> Result<String> {
        if !self.is_its_end(address) {
            return Err(failed(t!("login.wrong_address")));
        }
        if let Some(error) = field(address, "error") {
            return Err(failed(field(address, "error_description").unwrap_or(error)));
        }
        let client_id = self.client_id(address).ok_or_else(|| failed(t!("login.no_client")))?;
        let code = field(address, "code").unwrap_or_default();
        let form = [
            ("grant_type", "authorization_code"),
            ("client_id", &client_id),
            ("code", &code),
            ("code_verifier", &self.verifier),
            ("redirect_uri", &self.redirect),
            ("resource", RESOURCE),
        ];
        let grant = issuer::grant(&form).await.map_err(|error| failed(error.message))?;
        let keys = issuer::signing_keys().await.map_err(|error| failed(error.message))?;
        let account = identity::account(&grant.id_token, &keys, &client_id, &self.nonce)
            .ok_or_else(|| failed(t!("login.bad_identity")))?;
        if !grant.scope.split(' ').any(|scope| scope == PLAN_SCOPE) {
            return Err(failed(t!("login.no_plan")));
        }
        let login = Login {
            host_id: self.login.host_id.clone(),
            client_id: Some(client_id),
            account: Some(account.clone()),
            tokens: Some(grant.tokens()),
        };
        let _lock = tokens::lock(&self.home).await?;
        login.write(&self.home)?;
        Ok(account)
    }

    /// The first sign-in issues it, and a later one may repeat it but not change it.
    fn client_id(&self, address: &str) -> Option<String> {
        let issued = field(address, "client_id").filter(|id| id != UNREGISTERED);
        match (self.login.client_id.clone(), issued) {
            (Some(kept), Some(issued)) if kept != issued => None,
            (kept, issued) => kept.or(issued),
        }
    }
}

impl Drop for SignIn {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// Passes on the address of a visit that has the right state. No other visit ends the attempt.
fn callback_router(redirect: String, state: String, sender: mpsc::Sender<String>) -> axum::Router {
    let callback = async move |RawQuery(query): RawQuery| {
        let address = format!("{redirect}?{}", query.unwrap_or_default());
        if field(&address, "state").as_ref() == Some(&state) && sender.try_send(address).is_ok() {
            return (StatusCode::OK, t!("mcp.login_page"));
        }
        (StatusCode::BAD_REQUEST, t!("login.wrong_address"))
    };
    axum::Router::new().route(CALLBACK, axum::routing::get(callback))
}

/// The stored login, with an id for this installation if it had none.
async fn with_host_id(home: &Path) -> Result<Login> {
    let _lock = tokens::lock(home).await?;
    let mut login = Login::read(home)?;
    if login.host_id.is_empty() {
        login.host_id = format!("urn:uuid:{}", random_uuid()?);
        login.write(home)?;
    }
    Ok(login)
}

fn field(address: &str, name: &str) -> Option<String> {
    let url = Url::parse(address.trim()).ok()?;
    url.query_pairs().find(|(given, _)| given == name).map(|(_, value)| value.into_owned())
}

fn random_text() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(failed)?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

/// A UUID of version 4.
fn random_uuid() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(failed)?;
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    Ok([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
}

fn failed(cause: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Key, t!("login.failed", cause = cause))
}
