//! The rules in force: from the settings, the user's file, Claude Code's files, and this session's
//! answers.

use std::cell::RefCell;
use std::sync::Arc;

use super::claude_settings::ClaudeSettings;
use crate::config::{RuleLine, RulesFile, Settings, project_root};
use crate::policy::Rule;
use crate::protocol::{Effect, Failure, Result};
use crate::text::t;
use crate::tools::parse_rule;

/// A session's rules, by where they come from.
#[derive(Clone)]
pub struct Rules {
    /// From flags and variables, less those that the user has deleted since.
    given: RefCell<Vec<Rule>>,
    pub file: RulesFile,
    /// As the file was last read.
    from_file: RefCell<Vec<Rule>>,
    /// From Claude Code's files as they were at the start, so that no command can drop one.
    imported: Vec<Rule>,
    /// What the user allowed for this session only.
    granted: RefCell<Vec<Rule>>,
    /// From the command whose turn this is.
    for_turn: RefCell<Vec<Rule>>,
}

impl Rules {
    pub fn load(settings: &Settings) -> Result<Self> {
        let files = ClaudeSettings::load(settings);
        let rules = Self {
            imported: files.iter().flat_map(|file| file.rules_in_force(settings)).collect(),
            given: RefCell::new(parse_all(settings.rules.clone())?),
            file: RulesFile::new(&settings.home, &project_root(&settings.workspace)),
            from_file: RefCell::default(),
            granted: RefCell::default(),
            for_turn: RefCell::default(),
        };
        rules.reload()?;
        Ok(rules)
    }

    /// Reads the file again, since the user may have edited it.
    pub fn reload(&self) -> Result<()> {
        self.from_file.replace(parse_all(self.file.read()?)?);
        Ok(())
    }

    pub fn all(&self) -> Arc<[Rule]> {
        let lists = [&self.given, &self.from_file, &self.granted, &self.for_turn];
        let own = lists.into_iter().flat_map(|list| list.borrow().clone());
        own.chain(self.imported.iter().cloned()).collect()
    }

    pub(super) fn approve_commands(&self) -> bool {
        let lists = [&self.given, &self.from_file];
        lists.iter().any(|list| list.borrow().iter().any(|rule| rule.written.approves_commands()))
    }

    pub(super) fn approve_commands_for_project(&self) -> Result<()> {
        self.file.add(Effect::Allow, RuleLine::COMMANDS)?;
        self.reload()
    }

    /// The same rules for another session, which has been granted nothing yet.
    pub(super) fn without_grants(&self) -> Self {
        Self { granted: RefCell::default(), ..self.clone() }
    }

    pub(super) fn granted(&self) -> Vec<Rule> {
        self.granted.borrow().clone()
    }

    pub(super) fn add_for_session(&self, rule: Rule) {
        self.granted.borrow_mut().push(rule);
    }

    pub fn set_for_turn(&self, rules: Vec<Rule>) {
        self.for_turn.replace(rules);
    }

    pub fn add_for_project(&self, rule: &Rule) -> Result<()> {
        self.file.add(rule.written.effect, &rule.written.text)?;
        self.reload()
    }

    pub fn remove(&self, rule: &RuleLine) -> Result<()> {
        if self.imported.iter().any(|imported| imported.written == *rule) {
            return Err(Failure::usage(t!("rules.imported", path = rule.source)));
        }
        if rule.line.is_some() {
            self.file.remove(rule)?;
        }
        for list in [&self.given, &self.granted, &self.for_turn] {
            list.borrow_mut().retain(|kept| kept.written != *rule);
        }
        self.reload()
    }
}

fn parse_all(lines: Vec<RuleLine>) -> Result<Vec<Rule>> {
    lines.into_iter().map(parse_rule).collect()
}
