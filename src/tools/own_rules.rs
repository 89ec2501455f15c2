//! Reading a rule that is written in our own terms.

use super::claude_rules;
use super::registry::{builtin_names, names_and_kinds, really_at};
use crate::config::RuleLine;
use crate::policy::Rule;
use crate::protocol::{Failure, MCP_PREFIX, Result};
use crate::text::{self, t};

/// A deny rule for a misspelt tool would guard nothing, so one that names no tool is an error.
pub fn parse_rule(line: RuleLine) -> Result<Rule> {
    let mut rule =
        Rule::parse(line, &std::env::home_dir().unwrap_or_default(), &names_and_kinds())?;
    rule.follow_links(really_at);
    let RuleLine { text, source, .. } = &rule.written;
    let is_mcp = text.to_ascii_lowercase().starts_with(MCP_PREFIX);
    if is_mcp && !rule.is_bare() {
        return Err(Failure::settings(t!("rules.mcp_pattern", rule = text, source = source)));
    }
    let is_no_tool = rule.is_about_network() || rule.written.approves_commands();
    if is_mcp || is_no_tool || builtin_names().iter().any(|tool| rule.names(tool)) {
        return Ok(rule);
    }
    if let Some((theirs, ours)) = claude_rules::counterparts(text) {
        let ours = ours.join(&text::separator());
        let message =
            t!("rules.their_tool", rule = text, source = source, theirs = theirs, ours = ours);
        return Err(Failure::settings(message));
    }
    let tools = builtin_names().join(&text::separator());
    Err(Failure::settings(t!("rules.unknown_tool", rule = text, source = source, tools = tools)))
}
