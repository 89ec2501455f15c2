//! The tools that a subagent's definition leaves it.

use std::path::Path;

use super::builtin::*;
use super::tool::Tool;
use super::{claude_rules, own_rules, registry};
use crate::config::RuleLine;
use crate::policy::{Access, Policy, Rule};
use crate::protocol::{Effect, MCP_PREFIX, ToolKind};
use crate::workspace::agents::Definition;

/// They only lead to other tools, or to what those gave.
const ALWAYS: [&str; 4] = [Recall::NAME, FindTools::NAME, CallTool::NAME, Job::NAME];
/// A subagent answers to its parent, and starts no other.
const NEVER: [&str; 2] = [Delegate::NAME, AskUser::NAME];

pub struct Toolset {
    /// `None` where the definition lists none, which leaves all.
    allowed: Option<Vec<Rule>>,
    /// Deny rules, beside the session's.
    pub denied: Vec<Rule>,
    /// How the names of its own servers' tools start. It has those without listing them.
    server_prefixes: Vec<String>,
    /// What the definition names and elpis has no tool for.
    pub unknown: Vec<String>,
}

impl Toolset {
    /// A definition may use Claude Code's rules or ours. `/x` in the former starts at `project`.
    pub fn of(definition: &Definition, project: &Path) -> Self {
        let mut unknown = Vec::new();
        let mut parse_all = |texts: &[String], effect| {
            let mut rules = Vec::new();
            for text in texts {
                let source = definition.name.clone();
                let line = RuleLine { effect, text: text.clone(), source, line: None };
                let theirs = claude_rules::parse(line.clone(), project).ok();
                // A denial must not be lost to a lower-case letter, as in `bash`.
                let capital = text.get(..1).unwrap_or_default().to_uppercase()
                    + text.get(1..).unwrap_or_default();
                let respelt = || {
                    claude_rules::parse(RuleLine { text: capital, ..line.clone() }, project).ok()
                };
                match theirs.or_else(respelt).or_else(|| own_rules::parse_rule(line).ok()) {
                    Some(rule) => rules.push(rule),
                    None => unknown.push(text.clone()),
                }
            }
            rules
        };
        let listed = definition.tools.as_ref().map(|texts| parse_all(texts, Effect::Ask));
        let denied = parse_all(&definition.disallowed_tools, Effect::Deny);
        let prefixes = definition.servers.keys().map(|server| format!("{MCP_PREFIX}{server}__"));
        Self { allowed: listed, denied, server_prefixes: prefixes.collect(), unknown }
    }

    /// Whether the subagent is told of this tool.
    pub fn has(&self, tool: &str) -> bool {
        let is_denied = self.denied.iter().any(|rule| rule.is_bare() && rule.names(tool));
        if NEVER.contains(&tool) || is_denied {
            return false;
        }
        let is_listed = |rules: &Vec<Rule>| rules.iter().any(|rule| rule.names(tool));
        self.needs_no_listing(tool) || self.allowed.as_ref().is_none_or(is_listed)
    }

    fn needs_no_listing(&self, tool: &str) -> bool {
        ALWAYS.contains(&tool) || self.server_prefixes.iter().any(|start| tool.starts_with(start))
    }

    /// Whether it may make this call. Where a tool is listed with patterns, the call must fit them.
    pub fn permits(&self, access: &Access, policy: &Policy) -> bool {
        if !self.has(&access.tool) {
            return false;
        }
        if self.needs_no_listing(&access.tool) {
            return true;
        }
        let Some(rules) = &self.allowed else { return true };
        let own: Vec<&Rule> = rules.iter().filter(|rule| rule.names(&access.tool)).collect();
        own.iter().any(|rule| rule.is_bare()) || policy.is_within(&own, access)
    }

    /// Whether none of its tools could change a file.
    pub fn only_reads(&self) -> bool {
        let kinds =
            [ToolKind::Create, ToolKind::Edit, ToolKind::Delete, ToolKind::Patch, ToolKind::Run];
        let is_built_in = |rule: &Rule| !rule.written.text.starts_with(MCP_PREFIX);
        !kinds.into_iter().any(|kind| self.has(registry::name_of(kind)))
            && self.server_prefixes.is_empty()
            && self.allowed.as_ref().is_some_and(|rules| rules.iter().all(is_built_in))
    }

    pub fn is_narrowed(&self) -> bool {
        self.allowed.is_some() || !self.denied.is_empty()
    }
}
