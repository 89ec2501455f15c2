//! Whether a hook may run, with the scripts that it names as they are now.

use std::path::PathBuf;

use super::hook::Hook;
use super::scripts::{self, Scripts};
use crate::config::{Settings, Trust};
use crate::protocol::Result;
use crate::sys::LogErr;
use crate::text::t;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Trusted,
    /// The user has said no.
    Declined,
    /// The user has not been asked about it.
    Unknown,
    /// A script of its was changed during a session, and the user has not been asked since.
    Changed,
}

impl Standing {
    /// Why the hook may not run, for the user.
    pub fn hindrance(self, hook: &Hook) -> Option<String> {
        match self {
            Self::Trusted => None,
            Self::Changed => Some(t!("hooks.waits", hook = hook.name())),
            Self::Declined | Self::Unknown => {
                Some(t!("trust.hooks_unused", path = hook.file.display()))
            }
        }
    }
}

/// A hook's standing, and the question that would settle it.
pub struct Examined {
    pub standing: Standing,
    pub trust: Trust,
    /// Stands from a change in a session until a yes, and holds the scripts from before it.
    mark: Trust,
    pub scripts: Scripts,
}

impl Examined {
    /// `at_start` are its scripts as the session found them.
    pub fn of(hook: &Hook, at_start: &Scripts, settings: &Settings) -> Self {
        let scripts = scripts::named_in(&hook.line(), &Workspace::new(settings.workspace.clone()));
        let content = format!("{scripts:?}");
        let subject = format!("{} {}", hook.when(), hook.line());
        let place = place(hook, settings);
        let trust = Trust::new(&settings.home, &format!("hook {subject}"), &place, &content);
        // The mark outlasts the session, or `--trust` would cover the change at the next start.
        let kind = format!("changed hook {subject}");
        let mark_for = |content: &str| Trust::new(&settings.home, &kind, &place, content);
        let mark = mark_for(&content);
        let mut is_changed = mark.is_outdated();
        if !is_changed && *at_start != scripts {
            mark_for(&format!("{at_start:?}")).remember(true).log_err();
            is_changed = true;
        }
        let answer = trust.answer();
        if !is_changed || answer == Some(true) {
            mark.forget();
        }
        let needs_no_yes = hook.is_users_own && scripts.is_empty();
        let standing = match answer {
            Some(true) => Standing::Trusted,
            _ if !is_changed && (needs_no_yes || settings.trusts_project) => Standing::Trusted,
            Some(false) => Standing::Declined,
            None if is_changed => Standing::Changed,
            None => Standing::Unknown,
        };
        Self { standing, trust, mark, scripts }
    }

    pub fn remember(&self, agreed: bool) -> Result<()> {
        if agreed {
            self.mark.forget();
        }
        self.trust.remember(agreed)
    }
}

/// What an answer is kept under. One of the user's own hooks names other scripts in each project.
fn place(hook: &Hook, settings: &Settings) -> PathBuf {
    if hook.is_users_own { settings.workspace.join("hooks") } else { hook.file.clone() }
}
