//! Keeping the tokens fresh, and giving them up.
//!
//! A refresh token works once, and its second use ends the sign-in. So the file changes only under
//! a lock that all processes share, and is read again once that is held.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::issuer::{self, RESOURCE};
use crate::config::{Login, Secrets, Tokens, files};
use crate::protocol::{Failure, Result};
use crate::provider::error::{Kind, ProviderError};
use crate::text::t;

/// An access token is renewed this many seconds before it lapses.
const MARGIN: i64 = 120;
const LOCK_POLL: Duration = Duration::from_millis(50);

/// How a logout went. In each case no token is left on this machine.
pub enum LogOut {
    WasNotLoggedIn,
    Revoked,
    /// OpenAI did not confirm the revocation, for this reason.
    Unconfirmed(String),
}

/// The token to send. It is renewed if it is about to lapse, or is the `refused` one.
pub async fn access_token(home: &Path, refused: Option<&str>) -> Result<String, ProviderError> {
    let tokens = tokens_in(&Login::read(home).map_err(no_credential)?)?;
    if is_usable(&tokens, refused) {
        return Ok(tokens.access);
    }
    // It is a task of its own, since an interrupt halfway would lose the new refresh token.
    let renewal = tokio::spawn(renew(home.to_owned(), refused.map(str::to_owned)));
    renewal.await.map_err(|error| ProviderError::transient(error.to_string()))?
}

async fn renew(home: PathBuf, refused: Option<String>) -> Result<String, ProviderError> {
    let _lock = lock(&home).await.map_err(no_credential)?;
    let mut login = Login::read(&home).map_err(no_credential)?;
    let old = tokens_in(&login)?;
    if is_usable(&old, refused.as_deref()) {
        return Ok(old.access);
    }
    let form = [
        ("grant_type", "refresh_token"),
        ("client_id", login.client_id.as_deref().unwrap_or_default()),
        ("refresh_token", &old.refresh),
        ("resource", RESOURCE),
    ];
    login.tokens = match issuer::grant(&form).await {
        Ok(grant) => Some(grant.tokens()),
        Err(error) if is_spent(&error) => None,
        Err(error) => {
            let message = t!("login.not_renewed", cause = error.message);
            let kind = if error.kind == Kind::Refused { Kind::Key } else { error.kind };
            return Err(ProviderError::new(kind, message));
        }
    };
    login.write(&home).map_err(no_credential)?;
    Ok(tokens_in(&login)?.access)
}

/// Whether the issuer has refused the refresh token itself. A proxy's refusal says nothing of it.
fn is_spent(error: &ProviderError) -> bool {
    let said = error.message.to_lowercase().replace('_', " ");
    let marks = ["invalid grant", "refresh token", "token expired"];
    matches!(error.kind, Kind::Key | Kind::Refused) && marks.iter().any(|mark| said.contains(mark))
}

pub async fn log_out(home: &Path) -> Result<LogOut> {
    let _lock = lock(home).await?;
    let mut login = Login::read(home)?;
    if login.account.take().is_none() {
        return Ok(LogOut::WasNotLoggedIn);
    }
    let mut outcome = LogOut::Revoked;
    if let Some(tokens) = login.tokens.take()
        && let Some(client_id) = &login.client_id
        && let Err(error) = issuer::revoke(&tokens.refresh, client_id).await
    {
        outcome = LogOut::Unconfirmed(error.message.replace(&tokens.refresh, "…"));
    }
    login.write(home)?;
    Ok(outcome)
}

/// The lock lasts until the file is dropped. Its holder makes one request at most.
pub(super) async fn lock(home: &Path) -> Result<File> {
    files::create_private_dir(home)?;
    let path = home.join("chatgpt.lock");
    let file = File::create(&path).map_err(|error| files::cannot_write(&path, error))?;
    let deadline = Instant::now() + 2 * issuer::TIMEOUT;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {}
            Err(error) => return Err(files::cannot_write(&path, error)),
        }
        tokio::time::sleep(LOCK_POLL).await;
    }
}

/// Another process may have renewed them, so they are made known as secrets each time.
fn tokens_in(login: &Login) -> Result<Tokens, ProviderError> {
    let Some(tokens) = login.tokens.clone() else {
        let message = if login.account.is_some() { t!("login.lapsed") } else { t!("login.needed") };
        return Err(ProviderError::new(Kind::NoCredential, message));
    };
    Secrets::learn(&tokens.access);
    Secrets::learn(&tokens.refresh);
    Ok(tokens)
}

fn is_usable(tokens: &Tokens, refused: Option<&str>) -> bool {
    tokens.expires > jiff::Timestamp::now().as_second() + MARGIN && refused != Some(&tokens.access)
}

fn no_credential(failure: Failure) -> ProviderError {
    ProviderError::new(Kind::NoCredential, failure.message)
}
