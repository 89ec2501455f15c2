//! From an `Access` to a `Verdict`: a deny rule refuses, and else the weightiest reason asks.

use super::access::{Access, Touch};
use super::permissions::{Confinement, Policy};
use super::rule::{Fit, Rule};
use super::spellings::Spellings;
use super::verdict::{Verdict, Why};
use crate::protocol::{Approve, Effect, ToolKind};

impl Policy {
    pub fn judge(&self, access: &Access) -> Verdict {
        let touched = self.touched(access);
        for rule in self.rules_that(Effect::Deny) {
            if self.fit(rule, access, &touched) == Fit::Yes {
                return Verdict::Deny(rule.written.text.clone());
            }
        }
        let reasons = self.reasons_to_ask(access);
        let verdict = match &access.script {
            Some(script) => self.judge_script(access, script, reasons),
            None => Verdict::Allow.unless(reasons),
        };
        match verdict {
            Verdict::Ask(why) if access.hook_allows && self.is_ordinary(&why, access) => {
                Verdict::Allow
            }
            verdict => verdict,
        }
    }

    /// Whether a hook may answer for the user. Where the sandbox is missing, to run is to leave it.
    fn is_ordinary(&self, why: &Why, access: &Access) -> bool {
        let is_unconfined = access.script.is_some() && self.confinement == Confinement::Missing;
        *why <= Why::External && !is_unconfined
    }

    /// Whether a rule is about this access, or may be.
    pub fn concerns(&self, rule: &Rule, access: &Access) -> bool {
        self.fit(rule, access, &self.touched(access)) != Fit::No
    }

    /// Whether these rules, which have patterns, together take in all that the access does.
    pub fn is_within(&self, rules: &[&Rule], access: &Access) -> bool {
        if let Some(script) = &access.script {
            let is_taken = |command| rules.iter().any(|rule| rule.restricts(command) == Fit::Yes);
            return !script.unclear
                && script.writes.is_empty()
                && script.effective_commands().all(is_taken);
        }
        let is_covered = |file: &Spellings| rules.iter().any(|rule| file.is_covered_by(rule));
        !access.paths.is_empty() && self.touched(access).iter().all(|(_, file)| is_covered(file))
    }

    /// The reasons that any access can have: a rule, its paths, and the tool's own.
    pub fn reasons_to_ask(&self, access: &Access) -> Vec<Why> {
        let touched = self.touched(access);
        let mut reasons = Vec::new();
        // A deny rule that only may fit asks, as an ask rule does.
        let may_fit = |rule: &&Rule| self.fit(rule, access, &touched) != Fit::No;
        if let Some(rule) = self.restrictions().find(may_fit) {
            reasons.push(Why::Rule(rule.written.text.clone()));
        }
        reasons.extend(access.hook_asks.clone().map(Why::Hook));
        for (touch, file) in &touched {
            if let Some(why) = self.reason_for_path(access, *touch, file) {
                reasons.push(why);
            }
        }
        if let Some(why) = &access.asks
            && !self.waives(why, &access.tool)
        {
            reasons.push(why.clone());
        }
        reasons
    }

    /// Whether the user has already answered what this tool would ask.
    fn waives(&self, why: &Why, tool: &str) -> bool {
        let by_rule = *why != Why::Opaque && self.allows_tool(tool);
        let by_level = *why == Why::External && self.approve == Approve::All;
        by_rule || by_level
    }

    /// How surely an ask or deny rule is about this access: its tool, a path or a command.
    fn fit(&self, rule: &Rule, access: &Access, touched: &[(Touch, Spellings)]) -> Fit {
        // A hosted agent's fetch has a name of its own.
        let is_about_fetch = access.kind == ToolKind::Fetch && rule.names_kind(ToolKind::Fetch);
        if rule.is_bare() && (rule.names(&access.tool) || is_about_fetch) {
            return Fit::Yes;
        }
        if access.script.as_ref().is_some_and(|script| rule.restricts_text(script)) {
            return Fit::Yes;
        }
        let mut fit = Fit::No;
        for (touch, file) in touched {
            fit = fit.max(self.fit_to_path(rule, access, *touch, file));
        }
        for command in access.commands() {
            fit = fit.max(rule.restricts(command));
        }
        fit
    }
}
