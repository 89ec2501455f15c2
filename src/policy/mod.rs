//! Whether something may go ahead: pure functions of what it is and what the user has allowed.

mod secret;

use std::path::PathBuf;

pub use secret::is_secret;

use crate::protocol::Approve;

/// What a call would do.
#[derive(Clone, Debug, Default)]
pub struct Act {
    pub tool: String,
    /// Resolved paths.
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
    pub command: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Allow,
    Ask(Why),
}

/// Why the user is asked, the weightiest last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    Edit,
    Command,
    Outside,
    Secret,
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub workspace: PathBuf,
    pub approve: Approve,
}

impl Policy {
    pub fn judge(&self, act: &Act) -> Verdict {
        let paths = || act.reads.iter().chain(&act.writes);
        let reasons = [
            (Why::Secret, paths().any(|path| is_secret(path))),
            (Why::Outside, paths().any(|path| !path.starts_with(&self.workspace))),
            (Why::Command, act.command.is_some() && self.approve < Approve::All),
            (Why::Edit, !act.writes.is_empty() && self.approve < Approve::Edits),
        ];
        reasons
            .into_iter()
            .find(|(_, applies)| *applies)
            .map_or(Verdict::Allow, |(why, _)| Verdict::Ask(why))
    }
}
