//! The rules to offer, so that the user is not asked the same again.

use std::path::Path;

use super::access::Access;
use super::permissions::Policy;
use super::rule::Rule;
use super::verdict::Verdict;
use crate::config::RuleLine;
use crate::protocol::Effect;
use crate::text::t;

impl Policy {
    /// The narrowest rules under which this would not ask, if there are any.
    pub fn rules_for(&self, access: &Access) -> Option<Vec<Rule>> {
        let tools = [(access.tool.as_str(), access.kind)];
        let mut rules = Vec::new();
        for text in self.rule_texts(access)? {
            let written =
                RuleLine { effect: Effect::Allow, text, source: t!("source.session"), line: None };
            rules.push(Rule::parse(written, Path::new(""), &tools).ok()?);
        }
        // Some things ask whatever is allowed, so the rules are tried before they are offered.
        let with_rules = Self { rules: [&self.rules[..], &rules].concat().into(), ..self.clone() };
        (with_rules.judge(access) == Verdict::Allow).then_some(rules)
    }

    /// A rule for each command, or else for each path, or else for the tool. `None` if one of them
    /// cannot be written as a rule.
    fn rule_texts(&self, access: &Access) -> Option<Vec<String>> {
        let mut texts = Vec::new();
        if let Some(script) = &access.script {
            for command in script.effective_commands() {
                if !self.allows_command(command) && !command.is_cd() {
                    texts.push(Rule::text_for(&access.tool, command)?);
                }
            }
        } else if access.paths.is_empty() {
            texts.push(access.tool.clone());
        } else {
            for (_, path) in &access.paths {
                texts.push(Rule::text_for_path(&access.tool, path)?);
            }
        }
        texts.dedup();
        Some(texts)
    }
}
