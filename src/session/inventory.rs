//! The files that shape a session, whichever agent they were written for.

use super::slash;
use crate::agent::{ClaudeSettings, Rules};
use crate::config::{Found, FoundKind, Imports, Settings, survey_unread};
use crate::hooks;
use crate::services::base_policy;
use crate::text::{self, t};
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

/// What the user's own files of other agents would give, if they are not read yet.
pub fn users_unread(settings: &Settings) -> Vec<Found> {
    let imports = Imports::with_users_own();
    let has_folder = imports.claude.iter().chain(&imports.codex).any(|folder| folder.is_dir());
    if !settings.imports.is_on || settings.imports.claude.is_some() || !has_folder {
        return Vec::new();
    }
    let read = survey(settings);
    let mut unread = survey(&Settings { imports, ..settings.clone() });
    unread.retain(|found| found.count > 0 && read.iter().all(|known| known.path != found.path));
    unread
}

/// How much there is of each kind, as `commands: 3, hooks: 1`.
pub fn totals(all: &[Found]) -> String {
    let mut parts = Vec::new();
    for (kind, name) in FoundKind::ALL {
        let of_kind = all.iter().filter(|found| found.kind == kind);
        let count: usize = of_kind.map(|found| found.count).sum();
        if count > 0 {
            parts.push(t!(&format!("found.{name}"), count = count));
        }
    }
    parts.join(&text::separator())
}

/// The line for the first screen. `None` if there is nothing to tell.
pub fn summary(all: &[Found]) -> Option<String> {
    let totals = totals(all);
    let is_whole = all.iter().all(|found| found.ignored.is_empty() && found.problems.is_empty());
    match (totals.is_empty(), is_whole) {
        (true, true) => None,
        (true, false) => Some(t!("loaded.nothing")),
        (false, true) => Some(t!("loaded.all", totals = totals)),
        (false, false) => Some(t!("loaded.part", totals = totals)),
    }
}
