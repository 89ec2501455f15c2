//! Judging one path: which rules are about it, and why touching it would ask.

use std::ffi::OsStr;
use std::path::Path;

use super::access::{Access, Touch};
use super::agent_settings::is_named_like_settings;
use super::path_pattern::folded;
use super::permissions::Policy;
use super::rule::{Fit, Rule};
use super::secret::is_secret;
use super::shell::{ReadOnly, SimpleCommand, Word};
use super::spellings::Spellings;
use super::verdict::Why;
use crate::protocol::{Effect, ToolKind};

/// Files and folders that decide what is run or allowed later.
const PROTECTED: [&str; 4] = [".git", ".elpis", "mcp.json", ".mcp.json"];

impl Policy {
    /// Whether searches pass over this file.
    pub fn hides(&self, path: &Path) -> bool {
        let file = self.spellings(path);
        self.is_private(&file)
            || self.restrictions().any(|rule| rule.is_about_reading() && file.is_covered_by(rule))
    }

    /// A command counts as read-only only where there is a sandbox to hold it to that, and where
    /// the script names nothing that this sandbox cannot read.
    pub(super) fn read_only_kind(
        &self,
        access: &Access,
        command: &SimpleCommand,
    ) -> Option<ReadOnly> {
        let kind = command.read_only()?;
        if !self.has_read_only_sandbox || (command.git_call().is_some() && !access.git_is_vetted) {
            return None;
        }
        let prints_environment = command.words.contains(&Word::Dynamic)
            && access.script.as_ref().is_some_and(|script| script.reads_environment);
        let mut mentioned = access.paths.iter().filter(|(touch, _)| *touch == Touch::Mention);
        let is_open = mentioned.all(|(_, path)| self.is_readable(path) && !is_git_object(path));
        (is_open && !prints_environment).then_some(kind)
    }

    fn is_readable(&self, path: &Path) -> bool {
        self.is_inside(path) || self.readable.iter().any(|folder| path.starts_with(folder))
    }

    /// How surely an ask or deny rule is about this touch. A rule about a path holds whichever
    /// tool would do that to it.
    pub(super) fn fit_to_path(
        &self,
        rule: &Rule,
        access: &Access,
        touch: Touch,
        file: &Spellings,
    ) -> Fit {
        let kinds = tools_that(touch);
        if rule.is_bare() {
            // A patch is no way around a rule against editing, creating or deleting.
            let is_patched = access.kind == ToolKind::Patch && touch != Touch::Read;
            return if is_patched && rule.names_kind(kinds[0]) { Fit::Yes } else { Fit::No };
        }
        if !file.is_covered_by(rule) {
            return Fit::No;
        }
        if rule.names(&access.tool) || kinds.iter().any(|kind| rule.names_kind(*kind)) {
            return Fit::Yes;
        }
        // A command that names the file may or may not change it.
        if touch == Touch::Mention
            && access.commands().iter().any(|command| command.read_only().is_none())
        {
            return Fit::Maybe;
        }
        Fit::No
    }

    /// Why touching this path would ask. `None` if it would not.
    pub(super) fn reason_for_path(
        &self,
        access: &Access,
        touch: Touch,
        file: &Spellings,
    ) -> Option<Why> {
        let path = file.path;
        if touch.writes() && self.is_protected(file) {
            return Some(Why::Protected);
        }
        let allowing = self.rule_allowing(access, touch, file);
        // `**` is not consent to read a secret. A rule that names one is.
        if self.is_private(file) && !allowing.is_some_and(Rule::names_secret) {
            return Some(Why::Secret);
        }
        let is_inside = self.is_inside(path);
        let edits_go_ahead = self.approve.edits();
        match touch {
            Touch::Enter => None,
            Touch::Mention => {
                // `.git` by itself is mostly named to be left out of a search.
                let may_change = !path.ends_with(".git") || moves_files(access);
                (self.is_protected(file) && may_change).then_some(Why::Protected)
            }
            Touch::Read => {
                if allowing.is_some() || self.is_readable(path) {
                    return None;
                }
                Some(Why::Outside)
            }
            Touch::Redirect => {
                let is_allowed = allowing.is_some() || self.allows_any_command(access);
                if is_allowed || (is_inside && edits_go_ahead) {
                    return None;
                }
                Some(Why::Command)
            }
            Touch::Create | Touch::Edit | Touch::Delete => {
                if allowing.is_some() {
                    None
                } else if !is_inside {
                    Some(Why::Outside)
                } else if edits_go_ahead || self.allows_tool(&access.tool) {
                    None
                } else {
                    Some(Why::Edit)
                }
            }
        }
    }

    /// The first allow rule for this path. One for writing files also allows a redirection.
    fn rule_allowing(&self, access: &Access, touch: Touch, file: &Spellings) -> Option<&Rule> {
        self.rules_that(Effect::Allow).find(|rule| {
            let is_for_writing =
                rule.names_kind(ToolKind::Create) || rule.names_kind(ToolKind::Edit);
            let applies = rule.names(&access.tool) || (touch == Touch::Redirect && is_for_writing);
            applies && file.is_covered_by(rule)
        })
    }

    /// Whether it is one of elpis's own files. A workspace inside elpis's home is not.
    fn is_own(&self, file: &Spellings) -> bool {
        self.own.iter().any(|own| file.lies_in(own) && !self.workspace.starts_with(own))
    }

    /// Whether even reading it asks.
    fn is_private(&self, file: &Spellings) -> bool {
        let inside = self.relative(file.path);
        is_secret(inside) || (self.ignores_case && is_secret(&folded(inside))) || self.is_own(file)
    }

    /// Whether changing it asks, whatever has been allowed.
    fn is_protected(&self, file: &Spellings) -> bool {
        if self.is_own(file) || self.linked_settings.iter().any(|real| file.lies_in(real)) {
            return true;
        }
        let is_listed = |part: &OsStr| PROTECTED.iter().any(|name| part.eq_ignore_ascii_case(name));
        let is_named =
            |path: &Path| self.relative(path).iter().any(is_listed) || is_named_like_settings(path);
        let inside = self.relative(file.path);
        is_named(file.path) || (self.ignores_case && is_named(&self.workspace.join(folded(inside))))
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.workspace).unwrap_or(path)
    }
}

/// The tools whose rules speak for this kind of touch, the nearest first.
fn tools_that(touch: Touch) -> &'static [ToolKind] {
    match touch {
        Touch::Read | Touch::Mention | Touch::Enter => &[ToolKind::Read],
        Touch::Create => &[ToolKind::Create, ToolKind::Edit],
        Touch::Edit => &[ToolKind::Edit],
        Touch::Delete => &[ToolKind::Delete, ToolKind::Edit],
        Touch::Redirect => &[ToolKind::Edit, ToolKind::Create],
    }
}

fn moves_files(access: &Access) -> bool {
    let mut programs = access.commands().iter().filter_map(|command| command.program());
    programs.any(|program| matches!(program, "rm" | "mv" | "cp" | "ln" | "chmod"))
}

/// Whether it is where git keeps the content of files, the secret ones among them.
fn is_git_object(path: &Path) -> bool {
    path.iter()
        .skip_while(|part| !part.eq_ignore_ascii_case(".git"))
        .any(|part| part.eq_ignore_ascii_case("objects"))
}
