//! Judging a command line: whether it runs unasked, and in which sandbox.

use super::access::{Access, Touch};
use super::permissions::{Confinement, Policy};
use super::rule::Rule;
use super::shell::{ReadOnly, Script, SimpleCommand};
use super::verdict::{Verdict, Why};
use crate::protocol::{Approve, Effect};

impl Policy {
    /// Two questions decide: has the user allowed the script, and does it only read?
    ///
    /// | Allowed | Only reads | Verdict    |
    /// |---------|------------|------------|
    /// | yes     | either     | `Allow`    |
    /// | no      | yes        | `ReadOnly` |
    /// | no      | no         | `Ask`      |
    ///
    /// Any other reason to ask overrides the table. `reasons` are those that its paths and the
    /// rules have given already.
    pub(super) fn judge_script(
        &self,
        access: &Access,
        script: &Script,
        mut reasons: Vec<Why>,
    ) -> Verdict {
        if access.escalates {
            reasons.push(Why::Escalation);
        }
        if script.unclear && self.may_restrict(&access.tool) {
            reasons.push(Why::Unclear);
        }
        if self.confinement == Confinement::HomeExposed {
            reasons.push(Why::Unconfined);
        }

        let only_reads = self.only_reads(access, script);
        if only_reads {
            // A protected file is kept from being changed, not from being read.
            reasons.retain(|why| *why != Why::Protected);
        }

        // Only the read-only sandbox withholds what is in git's objects.
        let denies_reading = self.rules_that(Effect::Deny).any(Rule::is_about_reading);
        let keeps_to_reading = only_reads
            && (self.approve.reviews_commands() || denies_reading)
            && access.reads_git()
            && self.stays_inside(access, Touch::Mention);
        let is_allowed = self.allows_any_command(access) && !keeps_to_reading;
        if is_allowed || self.rules_allow(access, script) {
            return Verdict::Allow.unless(reasons);
        }
        if only_reads {
            return Verdict::ReadOnly.unless(reasons);
        }
        let why = match self.approve {
            Approve::All => Why::Unconfined,
            Approve::Commands | Approve::EditsAndCommands
                if self.confinement == Confinement::Sandboxed =>
            {
                Why::Irreversible
            }
            Approve::Ask | Approve::Edits | Approve::Commands | Approve::EditsAndCommands => {
                Why::Command
            }
        };
        Verdict::Ask(reasons.into_iter().fold(why, Why::max))
    }

    /// Whether there is a rule that an unclear script could slip past.
    fn may_restrict(&self, tool: &str) -> bool {
        // Where any program runs unasked, it is the sandbox and the review that hold paths.
        let holds_paths =
            self.approve.reviews_commands() && self.confinement == Confinement::Sandboxed;
        let is_held =
            |rule: &Rule| rule.is_about_network() || (holds_paths && rule.path_pattern().is_some());
        self.rules_that(Effect::Deny).any(|rule| !is_held(rule))
            || self.rules_that(Effect::Ask).any(|rule| rule.names(tool))
    }

    /// Whether the whole script can run in the read-only sandbox.
    pub(super) fn only_reads(&self, access: &Access, script: &Script) -> bool {
        self.is_understood(access, script)
            && script.writes.is_empty()
            && !script.reads_environment
            && script.commands.iter().all(|command| self.read_only_kind(access, command).is_some())
    }

    /// Whether rules for single commands allow the whole script. Beside a command that a rule
    /// allows, `cd` and harmless readers need none: `cargo test | tail` goes by `cargo test`'s.
    fn rules_allow(&self, access: &Access, script: &Script) -> bool {
        if !self.is_understood(access, script) {
            return false;
        }
        if self.only_reads(access, script) {
            // The read-only sandbox will do, so it takes a rule for each command to leave it.
            return script.effective_commands().all(|command| self.allows_command(command));
        }
        let needs_no_rule = |command: &SimpleCommand| {
            command.is_cd() || self.read_only_kind(access, command) == Some(ReadOnly::Harmless)
        };
        let mut is_any_allowed = false;
        for command in script.effective_commands() {
            if self.allows_command(command) {
                is_any_allowed = true;
            } else if !needs_no_rule(command) {
                return false;
            }
        }
        is_any_allowed
    }

    /// Whether its commands are all known, and no `cd` takes them out of the workspace.
    fn is_understood(&self, access: &Access, script: &Script) -> bool {
        !script.unclear && self.stays_inside(access, Touch::Enter)
    }

    /// Whether every path that is touched in this way is in the workspace.
    fn stays_inside(&self, access: &Access, way: Touch) -> bool {
        access.paths.iter().all(|(touch, path)| *touch != way || self.is_inside(path))
    }
}
