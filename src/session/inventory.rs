//! The files that shape a session, whichever agent they were written for.

use super::slash;
use crate::agent::{ClaudeSettings, Rules};
use crate::config::{Found, Settings, survey_unread};
use crate::hooks;
use crate::services::base_policy;
use crate::workspace::instructions::Reading;

/// It reads them all, so it belongs on a worker thread.
pub fn survey(settings: &Settings) -> Vec<Found> {
    let mut found = Vec::new();
    found.extend(instructions(settings));
    found.extend(slash::survey(settings));
    found.extend(ClaudeSettings::survey(settings));
    found.extend(survey_unread(settings));
    found.extend(hooks::survey(settings));
    found.extend(crate::mcp::config::survey(settings));
    found
}

/// The rules decide which of them may be read, so with broken rules none is.
fn instructions(settings: &Settings) -> Vec<Found> {
    let Ok(rules) = Rules::load(settings) else { return Vec::new() };
    Reading::of_workspace(settings, &base_policy(settings, rules.all())).found
}
