//! The rules in force: from the settings, the user's file, and this session's answers.

use std::cell::RefCell;

use crate::config::{RuleLine, RulesFile, Settings, project_root};
use crate::policy::Rule;
use crate::protocol::{Failure, Result};
use crate::runtime::Host;
use crate::text::t;
use crate::tools::specs;

pub struct Rules {
    pub file: RulesFile,
    session: RefCell<Vec<RuleLine>>,
}

impl Rules {
    pub fn new(settings: &Settings) -> Self {
        Self {
            file: RulesFile::new(&settings.home, &project_root(&settings.workspace)),
            session: RefCell::default(),
        }
    }

    pub fn read(&self, settings: &Settings) -> Result<Vec<Rule>> {
        let written =
            [settings.rules.clone(), self.file.read()?, self.session.borrow().clone()].concat();
        written.into_iter().map(Self::parse).collect()
    }

    /// A deny rule for a misspelt tool would guard nothing, so it is an error.
    pub fn parse(line: RuleLine) -> Result<Rule> {
        let rule = Rule::parse(line, &std::env::home_dir().unwrap_or_default())?;
        let RuleLine { text, source, .. } = &rule.written;
        let is_mcp = text.to_ascii_lowercase().starts_with("mcp__");
        if is_mcp && !rule.is_bare() {
            return Err(Failure::settings(t!("rules.mcp_pattern", rule = text, source = source)));
        }
        if is_mcp || specs::names().any(|tool| rule.names(tool)) {
            return Ok(rule);
        }
        Err(Failure::settings(t!(
            "rules.unknown_tool",
            rule = text,
            source = source,
            tools = specs::names().collect::<Vec<_>>().join(", ")
        )))
    }

    /// The user may have edited the file.
    pub fn reload(&self, host: &Host) -> Result<()> {
        let rules = self.read(&host.settings.borrow())?;
        host.toolbox.policy.borrow_mut().rules = rules;
        Ok(())
    }

    pub fn grant(&self, host: &Host, rules: &[Rule], for_project: bool) -> Result<()> {
        for Rule { written, .. } in rules {
            if for_project {
                self.file.add(written.effect, &written.text)?
            } else {
                self.session.borrow_mut().push(written.clone())
            }
        }
        self.reload(host)
    }

    pub fn remove(&self, host: &Host, rule: &RuleLine) -> Result<()> {
        if rule.line.is_some() {
            self.file.remove(rule)?;
        }
        self.session.borrow_mut().retain(|kept| kept != rule);
        host.settings.borrow_mut().rules.retain(|kept| kept != rule);
        self.reload(host)
    }
}
