//! Whether something may go ahead: pure functions of what it is and what the user has allowed.

mod access;
mod rule;
mod secret;
mod shell;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use access::{Access, Touch};
use rule::Fit;
pub use rule::Rule;
pub use secret::{is_secret, secret_patterns};
pub use shell::Script;
use shell::{Look, Part};

use crate::protocol::{Approve, Effect, Mode, ToolKind};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allow,
    /// It only looks, and runs in a read-only sandbox that hides secrets.
    Look,
    Ask(Why),
    /// With the rule that says so.
    Deny(String),
}

/// Why the user is asked, the weightiest last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    Edit,
    Command,
    /// A server does it, outside the sandbox.
    External,
    /// A hosted agent does not say enough about it to judge.
    Opaque,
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
}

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
    /// elpis's home, its store and its settings files.
    pub own: Vec<PathBuf>,
    /// Folders outside the workspace that may be read: those of the user's skills.
    pub readable: Vec<PathBuf>,
    pub mode: Mode,
    pub approve: Approve,
    pub rules: Arc<[Rule]>,
    pub confinement: Confinement,
    /// The kernel can give the read-only sandbox.
    pub can_look: bool,
    /// Nothing may change in this turn, so every command runs in that sandbox.
    pub read_only: bool,
}

impl Policy {
    pub fn judge(&self, access: &Access) -> Verdict {
        let fit = |rule: &Rule| self.restriction(rule, access);
        if let Some(rule) = self.rules_that(Effect::Deny).find(|rule| fit(rule) == Fit::Yes) {
            return Verdict::Deny(rule.written.text.clone());
        }
        let restricting = self
            .rules
            .iter()
            .find(|rule| rule.written.effect != Effect::Allow && fit(rule) != Fit::No);
        let mut reasons: Vec<Why> =
            restricting.map(|rule| Why::Rule(rule.written.text.clone())).into_iter().collect();
        reasons.extend(
            access.paths.iter().filter_map(|(touch, path)| self.concern(access, *touch, path)),
        );
        let is_waived = |why: &Why| {
            (*why != Why::Opaque && self.allows_tool(&access.tool))
                || (*why == Why::External && self.approve == Approve::All)
        };
        reasons.extend(access.asks.clone().filter(|why| !is_waived(why)));
        match &access.script {
            Some(script) => self.judge_script(access, script, reasons),
            None => reasons.into_iter().max().map_or(Verdict::Allow, Verdict::Ask),
        }
    }

    /// `reasons` are those that its paths and the rules have given already.
    fn judge_script(&self, access: &Access, script: &Script, mut reasons: Vec<Why>) -> Verdict {
        reasons.extend(access.escalates.then_some(Why::Escalation));
        let commands_restricted = self.rules.iter().any(|rule| {
            rule.written.effect == Effect::Deny
                || (rule.written.effect == Effect::Ask && rule.names(&access.tool))
        });
        reasons.extend((script.unclear && commands_restricted).then_some(Why::Unclear));
        reasons.extend((self.confinement == Confinement::HomeExposed).then_some(Why::Unconfined));
        let stays_inside = |touches: &[Touch]| {
            access
                .paths
                .iter()
                .all(|(touch, path)| !touches.contains(touch) || path.starts_with(&self.workspace))
        };
        let looks =
            |part: &Part| part.look().filter(|_| self.can_look && stays_inside(&[Touch::Mention]));
        let judgeable = !script.unclear && stays_inside(&[Touch::Enter]);
        let parts = || script.parts.iter().filter(|part| !part.transparent);

        let all_look = judgeable
            && script.writes.is_empty()
            && script.parts.iter().all(|part| looks(part).is_some());
        let ruled = judgeable
            && parts().all(|part| {
                self.allows(part)
                    || part.program() == Some("cd")
                    || looks(part) == Some(Look::Harmless)
            });
        // Where every part only looks, the read-only sandbox will do, unless rules allow them all.
        let by_rules = ruled
            && if all_look {
                parts().all(|part| self.allows(part))
            } else {
                parts().any(|part| self.allows(part))
            };
        let goes_ahead = self.commands_go_ahead(access) || by_rules;
        if all_look {
            reasons.retain(|why| *why != Why::Protected);
        } else if !goes_ahead {
            reasons.push(if self.approve == Approve::All { Why::Unconfined } else { Why::Command });
        }
        reasons
            .into_iter()
            .max()
            .map_or(if goes_ahead { Verdict::Allow } else { Verdict::Look }, Verdict::Ask)
    }

    fn commands_go_ahead(&self, access: &Access) -> bool {
        let by_level = self.approve == Approve::All && self.confinement != Confinement::Missing;
        by_level
            || (self.allows_tool(&access.tool)
                && access.script.as_ref().is_some_and(|script| !script.unclear))
    }

    fn rules_that(&self, effect: Effect) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.written.effect == effect)
    }

    fn allows(&self, part: &Part) -> bool {
        self.rules_that(Effect::Allow).any(|rule| rule.allows(part))
    }

    fn allows_tool(&self, tool: &str) -> bool {
        self.rules_that(Effect::Allow).any(|rule| rule.is_bare() && rule.names(tool))
    }

    /// A rule about a path holds whichever tool would do that to it.
    fn restriction(&self, rule: &Rule, access: &Access) -> Fit {
        if rule.is_bare() && rule.names(&access.tool) {
            return Fit::Yes;
        }
        let about = |(touch, path): &(Touch, PathBuf)| {
            let same_effect = tools_that(*touch).iter().any(|kind| rule.names_kind(*kind));
            let by_patch = rule.is_bare()
                && access.kind == ToolKind::Patch
                && *touch != Touch::Read
                && rule.names_kind(tools_that(*touch)[0]);
            match rule.covers_path(path, &self.workspace, &self.project) {
                true if same_effect || rule.names(&access.tool) => Fit::Yes,
                // A command that names the file may or may not change it.
                true if *touch == Touch::Mention
                    && access
                        .script
                        .iter()
                        .flat_map(|script| &script.parts)
                        .any(|part| part.look().is_none()) =>
                {
                    Fit::Maybe
                }
                _ if by_patch => Fit::Yes,
                _ => Fit::No,
            }
        };
        let parts = access.script.iter().flat_map(|script| &script.parts);
        access
            .paths
            .iter()
            .map(about)
            .chain(parts.map(|part| rule.restricts(part)))
            .max()
            .unwrap_or(Fit::No)
    }

    /// Why touching this path would ask.
    fn concern(&self, access: &Access, touch: Touch, path: &Path) -> Option<Why> {
        let is_tool = |rule: &&Rule| {
            rule.names(&access.tool)
                || (touch == Touch::Redirect
                    && (rule.names_kind(ToolKind::Create) || rule.names_kind(ToolKind::Edit)))
        };
        let named = self
            .rules_that(Effect::Allow)
            .filter(is_tool)
            .find(|rule| rule.covers_path(path, &self.workspace, &self.project));
        let (inside, writes) = (
            path.starts_with(&self.workspace),
            !matches!(touch, Touch::Read | Touch::Mention | Touch::Enter),
        );
        // `**` is not consent to read a secret. A rule that names one is.
        let secret_named = named.is_some_and(|rule| {
            rule.written
                .text
                .split(['(', ')'])
                .nth(1)
                .is_some_and(|pattern| is_secret(Path::new(pattern)))
        });
        match touch {
            _ if writes && self.is_protected(path) => Some(Why::Protected),
            _ if self.is_private(path) && !secret_named => Some(Why::Secret),
            Touch::Mention
                if self.is_protected(path) && (!path.ends_with(".git") || moves_files(access)) =>
            {
                Some(Why::Protected)
            }
            Touch::Mention | Touch::Enter => None,
            _ if named.is_some() => None,
            Touch::Redirect if self.commands_go_ahead(access) => None,
            Touch::Redirect => (!inside || self.approve < Approve::Edits).then_some(Why::Command),
            Touch::Read if self.readable.iter().any(|folder| path.starts_with(folder)) => None,
            _ if !inside => Some(Why::Outside),
            _ => (writes && self.approve < Approve::Edits && !self.allows_tool(&access.tool))
                .then_some(Why::Edit),
        }
    }

    fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|own| path.starts_with(own) && !self.workspace.starts_with(own))
    }

    fn is_private(&self, path: &Path) -> bool {
        is_secret(path.strip_prefix(&self.workspace).unwrap_or(path)) || self.is_own(path)
    }

    /// Files that decide what is run or allowed later.
    fn is_protected(&self, path: &Path) -> bool {
        let decides = |part: &std::ffi::OsStr| {
            [".git", ".elpis", "mcp.json", ".mcp.json"]
                .iter()
                .any(|name| part.eq_ignore_ascii_case(name))
        };
        self.is_own(path) || path.strip_prefix(&self.workspace).unwrap_or(path).iter().any(decides)
    }

    /// Whether searches pass over this file.
    pub fn hides(&self, path: &Path) -> bool {
        let restricts_reading = |rule: &Rule| {
            rule.written.effect != Effect::Allow
                && (rule.names_kind(ToolKind::Read) || rule.names_kind(ToolKind::Search))
        };
        self.is_private(path)
            || self.rules.iter().any(|rule| {
                restricts_reading(rule) && rule.covers_path(path, &self.workspace, &self.project)
            })
    }

    /// The narrowest rules under which this would not ask, if there are any.
    pub fn rules_for(&self, access: &Access) -> Option<Vec<Rule>> {
        let mut texts: Vec<String> = match &access.script {
            Some(script) => {
                let needs_rule = |part: &&Part| {
                    !part.transparent && !self.allows(part) && part.program() != Some("cd")
                };
                script
                    .parts
                    .iter()
                    .filter(needs_rule)
                    .map(|part| Rule::text_for(&access.tool, part))
                    .collect::<Option<_>>()?
            }
            None if access.paths.is_empty() => vec![access.tool.clone()],
            None => access
                .paths
                .iter()
                .map(|(_, path)| Rule::text_for_path(&access.tool, path))
                .collect::<Option<_>>()?,
        };
        texts.dedup();
        let written = |text| crate::config::RuleLine {
            effect: Effect::Allow,
            text,
            source: crate::text::t!("source.session"),
            line: None,
        };
        let rules: Vec<Rule> = texts
            .into_iter()
            .map(|text| {
                Rule::parse(written(text), Path::new(""), &[(&access.tool, access.kind)]).ok()
            })
            .collect::<Option<_>>()?;
        let then = Self { rules: [&self.rules[..], &rules].concat().into(), ..self.clone() };
        (then.judge(access) == Verdict::Allow).then_some(rules)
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

/// `.git` by itself is mostly named to be left out of a search.
fn moves_files(access: &Access) -> bool {
    access
        .script
        .iter()
        .flat_map(|script| &script.parts)
        .any(|part| matches!(part.program(), Some("rm" | "mv" | "cp" | "ln" | "chmod")))
}

#[cfg(test)]
mod tests;
