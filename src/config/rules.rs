//! Where rules are written: flags, variables, and the file `rules` in the user's home.
//!
//! The file has one `allow`, `ask` or `deny` rule a line. A line such as `[/path/to/project]`
//! keeps the rules after it to that repository, in all its worktrees. One that names a linked
//! worktree keeps them to that worktree.

use std::path::{Path, PathBuf};

use super::files;
use super::layers::Layers;
use super::repository::{project_root, repository_root};
use super::source::Source;
use super::values::expand_home;
use crate::protocol::{Effect, Failure, Result, Word};
use crate::sys::Canonical;
use crate::text::t;

/// A rule as it was written. `policy` parses its text.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleLine {
    pub effect: Effect,
    pub text: String,
    /// Where it was written, for the user.
    pub source: String,
    /// Its line in the file, from 0.
    pub line: Option<usize>,
}

impl RuleLine {
    /// What stands after `allow` to give a project `--approve commands`.
    pub const COMMANDS: &str = "commands";

    pub fn approves_commands(&self) -> bool {
        self.effect == Effect::Allow && self.text == Self::COMMANDS
    }

    fn given(effect: Effect, text: &str, source: &Source) -> Self {
        Self { effect, text: text.trim().to_owned(), source: source.to_string(), line: None }
    }
}

/// The rules in flags and variables. Those of every source add up, so that none can hide
/// another's deny.
pub(super) fn given(layers: &Layers) -> Result<Vec<RuleLine>> {
    let mut rules = Vec::new();
    for (effect, text) in &layers.flags.rules {
        rules.push(RuleLine::given(*effect, text, &Source::Flag));
    }
    for (effect, word) in Effect::ALL {
        let name = format!("ELPIS_{}", word.to_uppercase());
        for (value, source) in layers.all(&name) {
            let list = value.as_ref().map_err(|line| source.malformed(&name, *line))?;
            for text in split_list(list) {
                rules.push(RuleLine::given(*effect, text, source));
            }
        }
    }
    Ok(rules)
}

/// Splits at commas and line ends, but for those inside a rule's parentheses.
fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        depth == 0 && matches!(c, ',' | '\n')
    };
    list.split(is_separator).filter(|text| !text.trim().is_empty()).collect()
}

/// The user's file of rules, as one checkout sees it.
#[derive(Clone)]
pub struct RulesFile {
    pub path: PathBuf,
    checkout: PathBuf,
    repository: PathBuf,
}

impl RulesFile {
    pub fn new(home: &Path, checkout: &Path) -> Self {
        Self {
            path: home.join("rules"),
            checkout: checkout.to_owned(),
            repository: repository_root(checkout),
        }
    }

    /// The rules that hold here. A bad line is an error in whichever section it stands.
    pub fn read(&self) -> Result<Vec<RuleLine>> {
        let mut rules = Vec::new();
        let mut applies = true;
        for (index, line) in self.text()?.lines().enumerate() {
            let line = line.trim();
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let source = format!("{}:{}", self.path.display(), index + 1);
            if let Some(project) = section(line) {
                applies = self.is_named_by(&project);
                if !applies && self.has_subfolder(&project) {
                    let root = self.repository.display();
                    return Err(Failure::settings(t!(
                        "rules.subfolder",
                        source = source,
                        root = root
                    )));
                }
                continue;
            }
            let Some((effect, text)) = split_effect(line) else {
                return Err(Failure::settings(t!("rules.bad_line", source = source)));
            };
            if applies {
                rules.push(RuleLine { effect, text: text.to_owned(), source, line: Some(index) });
            }
        }
        Ok(rules)
    }

    /// Adds a rule for this repository.
    pub fn add(&self, effect: Effect, rule: &str) -> Result<()> {
        let text = self.text()?;
        let mut lines: Vec<String> = text.trim_end().lines().map(str::to_owned).collect();
        let mut is_ours = false;
        let mut end_of_ours = None;
        for (index, line) in lines.iter().map(|line| line.trim()).enumerate() {
            is_ours = section(line).map_or(is_ours, |project| project == self.repository);
            if is_ours && !line.is_empty() && !line.starts_with('#') {
                end_of_ours = Some(index + 1);
            }
        }
        if end_of_ours.is_none() {
            let name = self.repository.display().to_string().replace('\n', " ");
            lines.push(format!("\n[{name}]"));
        }
        lines.insert(end_of_ours.unwrap_or(lines.len()), format!("{} {rule}", effect.word()));
        files::write_private(&self.path, (lines.join("\n") + "\n").trim_start())
    }

    /// Removes a rule that `read` gave, unless the user has since put another on its line.
    pub fn remove(&self, rule: &RuleLine) -> Result<()> {
        let mut kept = String::new();
        for (index, line) in self.text()?.lines().enumerate() {
            let is_the_rule = rule.line == Some(index) && line.contains(&rule.text);
            if !is_the_rule {
                kept.push_str(line);
                kept.push('\n');
            }
        }
        files::write_private(&self.path, kept)
    }

    fn text(&self) -> Result<String> {
        Ok(files::read_text(&self.path)?.unwrap_or_default())
    }

    /// Whether a heading names a folder of this repository, under which no rule would ever hold.
    fn has_subfolder(&self, folder: &Path) -> bool {
        folder.is_absolute()
            && folder.canonical().is_ok_and(|real| self.is_named_by(&project_root(&real)))
    }

    fn is_named_by(&self, project: &Path) -> bool {
        let is_ours = |path: &Path| path == self.repository || path == self.checkout;
        is_ours(project) || project.canonical().is_ok_and(|real| is_ours(&real))
    }
}

/// The path in a line such as `[~/project]`.
fn section(line: &str) -> Option<PathBuf> {
    let path = line.strip_prefix('[')?.strip_suffix(']')?;
    Some(expand_home(path.trim()))
}

/// The two parts of a line such as `deny read_file(.env)`.
fn split_effect(line: &str) -> Option<(Effect, &str)> {
    let (word, text) = line.split_once(char::is_whitespace)?;
    let effect = Effect::from_word(word.trim_end_matches(':'))?;
    Some((effect, text.trim()))
}
