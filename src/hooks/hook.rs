//! One hook, as a file defines it.

use std::path::PathBuf;
use std::time::Duration;

use super::matcher::Matcher;
use super::occasion::{HookEvent, Occasion};
use crate::text;

/// A program, and the occasions on which it runs.
#[derive(Clone, Debug)]
pub struct Hook {
    pub file: PathBuf,
    /// The file is the user's own, and no project's.
    pub is_users_own: bool,
    pub event: HookEvent,
    /// The matcher as it is written.
    pub subjects: String,
    pub(super) matcher: Matcher,
    /// A permission rule in Claude Code's terms, which a call must fit too.
    pub condition: Option<String>,
    /// A line for the shell or, with `arguments`, a program.
    pub command: String,
    pub arguments: Option<Vec<String>>,
    pub timeout: Duration,
    /// Nothing waits for it, so it has no say.
    pub is_background: bool,
}

impl Hook {
    pub(super) fn is_for(&self, occasion: &Occasion) -> bool {
        if self.event != occasion.event() {
            return false;
        }
        let subjects = occasion.subjects();
        subjects.is_empty() || subjects.iter().any(|subject| self.matcher.fits(subject))
    }

    /// What it runs, as a command line.
    pub fn line(&self) -> String {
        let mut line = self.command.clone();
        for argument in self.arguments.iter().flatten() {
            line += &format!(" {}", text::shell_word(argument));
        }
        line
    }

    /// When it runs, as in `PreToolUse(Bash)`.
    pub fn when(&self) -> String {
        let mut when = self.event.name();
        if !self.subjects.is_empty() {
            when += &format!("({})", self.subjects);
        }
        if let Some(condition) = &self.condition {
            when += &format!(" if {condition}");
        }
        when
    }

    /// What a notice calls it.
    pub fn name(&self) -> String {
        format!("{} `{}`", self.event.name(), text::one_line(&self.line(), 60))
    }
}
