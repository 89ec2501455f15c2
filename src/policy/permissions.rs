//! What the user has allowed, and the simple questions that every judgement asks of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::access::Access;
use super::rule::Rule;
use super::shell::SimpleCommand;
use crate::protocol::{Approve, Effect, Mode};

/// What stands between a command and the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Confinement {
    #[default]
    Sandboxed,
    /// The user has switched the sandbox off.
    Waived,
    Missing,
    /// A writable folder holds elpis's home, and there are no mounts to mask it.
    HomeExposed,
}

/// What the user has allowed, at one moment. It is built afresh for each call, and never changed.
#[derive(Clone, Debug)]
pub struct Policy {
    pub workspace: PathBuf,
    pub project: PathBuf,
    /// The workspace's file system takes names that differ in letter case or Unicode form for one.
    pub ignores_case: bool,
    /// elpis's home, its store and its settings files, and the user's credential stores.
    pub own: Vec<PathBuf>,
    /// Where other agents' settings really are, if links lead there.
    pub linked_settings: Vec<PathBuf>,
    /// Folders outside the workspace that may be read: dependencies, toolchains and skills.
    pub readable: Vec<PathBuf>,
    /// Folders that count as the workspace too.
    pub added_folders: Vec<PathBuf>,
    /// What undo could not bring back. Parts of the workspace are looked up only for an access
    /// that may destroy.
    pub uncovered: Vec<PathBuf>,
    pub mode: Mode,
    pub approve: Approve,
    pub rules: Arc<[Rule]>,
    pub confinement: Confinement,
    /// The kernel can give the read-only sandbox.
    pub has_read_only_sandbox: bool,
    /// Nothing may change in this turn, so every command runs in that sandbox.
    pub read_only: bool,
}

impl Policy {
    pub(super) fn rules_that(&self, effect: Effect) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.written.effect == effect)
    }

    pub fn has_deny_rules(&self) -> bool {
        self.rules_that(Effect::Deny).next().is_some()
    }

    /// Whether a rule allows some call of this tool.
    pub fn has_allow_rule_for(&self, tool: &str) -> bool {
        self.rules_that(Effect::Allow).any(|rule| rule.names(tool))
    }

    /// The first ask or deny rule, as it is written.
    pub fn first_restriction(&self) -> Option<&str> {
        Some(&self.restrictions().next()?.written.text)
    }

    /// The ask and deny rules, in their order.
    pub(super) fn restrictions(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.written.effect != Effect::Allow)
    }

    /// Whether a rule with no pattern allows the tool.
    pub(super) fn allows_tool(&self, tool: &str) -> bool {
        self.rules_that(Effect::Allow).any(|rule| rule.is_bare() && rule.names(tool))
    }

    pub(super) fn allows_command(&self, command: &SimpleCommand) -> bool {
        self.rules_that(Effect::Allow).any(|rule| rule.allows(command))
    }

    /// Whether this access needs no rules for its commands. The level holds unless the sandbox is
    /// missing, and a rule for the whole tool holds unless the script is unclear.
    pub(super) fn allows_any_command(&self, access: &Access) -> bool {
        let by_level = self.approve == Approve::All && self.confinement != Confinement::Missing;
        let is_clear = access.script.as_ref().is_some_and(|script| !script.unclear);
        let by_review = self.approve.reviews_commands()
            && self.confinement == Confinement::Sandboxed
            && !self.is_irreversible(access);
        by_level || by_review || (is_clear && self.allows_tool(&access.tool))
    }

    pub(super) fn is_inside(&self, path: &Path) -> bool {
        path.starts_with(&self.workspace)
            || self.added_folders.iter().any(|folder| path.starts_with(folder))
    }
}
