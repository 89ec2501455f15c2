//! What judging gives: a `Verdict`, and the `Why` of one that asks.

use crate::protocol::Runtime;

/// What is to happen to a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allow,
    /// It only reads, and runs in a read-only sandbox that hides secrets.
    ReadOnly,
    Ask(Why),
    /// With the rule that says so.
    Deny(String),
}

impl Verdict {
    /// This verdict, unless there are reasons to ask. Then the weightiest is given.
    pub(super) fn unless(self, reasons: Vec<Why>) -> Self {
        reasons.into_iter().max().map_or(self, Self::Ask)
    }
}

/// Why the user is asked, the weightiest last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    Edit,
    Command,
    /// Commands go ahead, but undo could not take this one back.
    Irreversible,
    /// A server does it, outside the sandbox.
    External,
    /// A hosted agent does not say enough about it to judge.
    Opaque,
    /// It starts another vendor's agent, which reads the workspace unasked.
    Hosted(Runtime),
    /// It will shape later sessions.
    Lasting,
    Outside,
    /// The sandbox is missing, or cannot keep elpis's home from the command.
    Unconfined,
    Unclear,
    Rule(String),
    Secret,
    Protected,
    Escalation,
    /// A hook wants it, for this reason. No rule or level can answer for the user.
    Hook(String),
}
