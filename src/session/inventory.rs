//! The files that shape a session, whichever agent they were written for.

use crate::config::{Found, Settings};
use crate::hooks;

/// It reads them all, so it belongs on a worker thread.
pub fn survey(settings: &Settings) -> Vec<Found> {
    let mut found = Vec::new();
    found.extend(hooks::survey(settings));
    found.extend(crate::mcp::config::survey(settings));
    found
}
