//! Why a server gave no answer, in words for the user and in words for the model.

use std::error::Error;
use std::time::Duration;

use rmcp::service::{ClientInitializeError, ServiceError};

use super::transport::HttpError;
use crate::text::{self, t};

/// A failure to reach a server, or its refusal of a request. A tool that ran and failed is not
/// one: that is a `CallResult`.
#[derive(Clone, Debug, PartialEq)]
pub enum McpError {
    /// The cause, in the words of the server, the system or a library.
    Failed(String),
    /// The user has to log in. `challenge` is the server's `WWW-Authenticate` header.
    NeedsLogin { server: String, challenge: String },
    /// The server did not finish starting in time.
    StartTimedOut,
    /// A request showed no sign of progress for this long.
    TimedOut(Duration),
}

impl McpError {
    /// The error of a handshake, which may be a demand to log in.
    pub(super) fn from_handshake(server: &str, error: ClientInitializeError) -> Self {
        if !error.is_authorization_required() {
            return error.into();
        }
        let challenge = error.auth_challenge().unwrap_or_default().to_owned();
        Self::NeedsLogin { server: server.to_owned(), challenge }
    }

    /// The cause, in the user's language.
    pub fn for_user(&self) -> String {
        match self {
            Self::Failed(cause) => cause.clone(),
            Self::NeedsLogin { server, .. } => {
                t!("mcp.needs_login", name = text::shell_word(server))
            }
            Self::StartTimedOut => t!("provider.silent"),
            Self::TimedOut(limit) => t!("mcp.timed_out", seconds = limit.as_secs_f64()),
        }
    }

    /// The cause, in English.
    pub fn for_model(&self) -> String {
        match self {
            Self::Failed(cause) => cause.clone(),
            Self::NeedsLogin { server, .. } => {
                format!("the user has to run elpis mcp login {}", text::shell_word(server))
            }
            Self::StartTimedOut => "no answer in time".to_owned(),
            Self::TimedOut(limit) => format!("no answer for {} s", limit.as_secs_f64()),
        }
    }
}

/// Keeps the innermost cause, since the errors around it only name the layers that it crossed.
impl<E: Error + 'static> From<E> for McpError {
    fn from(error: E) -> Self {
        let mut cause: &(dyn Error + 'static) = &error;
        while let Some(source) = source_of(cause) {
            cause = source;
        }
        Self::Failed(cause.to_string().trim_start_matches("Mcp error: ").to_owned())
    }
}

/// Some of rmcp's errors do not give their source, and name a transport's Rust type instead.
fn source_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    if let Some(ClientInitializeError::TransportError { error, .. }) = error.downcast_ref() {
        return Some(error);
    }
    if let Some(ServiceError::TransportSend(error)) = error.downcast_ref() {
        return Some(error);
    }
    if let Some(HttpError::Client(error)) = error.downcast_ref() {
        return Some(error);
    }
    error.source()
}
