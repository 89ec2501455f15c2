//! A missing or refused key, in the protocol's terms.

use crate::protocol::{Failure, FailureKind, Status};
use crate::text::t;
use crate::wire::acp::AuthMethod;

/// No key passes through the editor. The user mends the settings, and this has them read again.
pub fn methods() -> Vec<AuthMethod> {
    vec![AuthMethod { id: "settings", name: t!("acp.auth"), description: t!("acp.auth_how") }]
}

/// Whether a key or a login would mend this failure of a turn.
pub fn is_required(failure: &Failure, status: &Status) -> bool {
    match failure.kind {
        FailureKind::Key | FailureKind::NotLoggedIn => true,
        FailureKind::Settings => status.model.is_empty(),
        _ => false,
    }
}
