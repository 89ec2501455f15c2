//! Where rules are written: flags, variables, and the file `rules` in the user's home.
//!
//! The file has one `allow`, `ask` or `deny` rule a line. A line such as `[/path/to/project]`
//! keeps the rules after it to that project.

use std::path::{Path, PathBuf};

use super::{Layers, Source, expand_home, files};
use crate::protocol::{Effect, Failure, Result, Word};
use crate::text::t;

#[derive(Clone, Debug, PartialEq)]
pub struct RuleLine {
    pub effect: Effect,
    pub text: String,
    /// Where it was written, for the user.
    pub source: String,
    /// Its line in the file, from 0.
    pub line: Option<usize>,
}

/// Rules from every source add up, so that none can hide another's deny.
pub(super) fn given(layers: &Layers) -> Result<Vec<RuleLine>> {
    let rule = |effect, text: &str, source: &Source| RuleLine {
        effect,
        text: text.trim().to_owned(),
        source: source.to_string(),
        line: None,
    };
    let mut rules: Vec<RuleLine> = layers
        .flags
        .rules
        .iter()
        .map(|(effect, text)| rule(*effect, text, &Source::Flag))
        .collect();
    for (effect, word) in Effect::ALL {
        let name = format!("ELPIS_{}", word.to_uppercase());
        for (value, source) in layers.all(&name) {
            let value = value.as_ref().map_err(|line| {
                Failure::settings(t!(
                    "settings.malformed",
                    source = source,
                    line = line,
                    name = name
                ))
            })?;
            let mut depth = 0;
            let listed = value.split(|c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0 && matches!(c, ',' | '\n')
            });
            rules.extend(
                listed
                    .filter(|text| !text.trim().is_empty())
                    .map(|text| rule(*effect, text, source)),
            );
        }
    }
    Ok(rules)
}

pub struct RulesFile {
    pub path: PathBuf,
    project: PathBuf,
}

impl RulesFile {
    pub fn new(home: &Path, project: &Path) -> Self {
        Self { path: home.join("rules"), project: project.to_owned() }
    }

    fn text(&self) -> Result<String> {
        Ok(files::read_text(&self.path)?.unwrap_or_default())
    }

    pub fn read(&self) -> Result<Vec<RuleLine>> {
        let (mut rules, mut applies) = (Vec::new(), true);
        for (number, line) in self
            .text()?
            .lines()
            .map(str::trim)
            .enumerate()
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        {
            if let Some(project) = section(line) {
                applies = project == self.project
                    || project.canonicalize().is_ok_and(|real| real == self.project);
                continue;
            }
            let source = format!("{}:{}", self.path.display(), number + 1);
            let parsed = line.split_once(char::is_whitespace).and_then(|(word, text)| {
                Some((Effect::from_word(word.trim_end_matches(':'))?, text))
            });
            let (effect, text) =
                parsed.ok_or_else(|| Failure::settings(t!("rules.bad_line", source = source)))?;
            rules.extend(applies.then(|| RuleLine {
                effect,
                text: text.trim().to_owned(),
                source,
                line: Some(number),
            }));
        }
        Ok(rules)
    }

    /// Adds a rule for this project.
    pub fn add(&self, effect: Effect, rule: &str) -> Result<()> {
        let mut text = self.text()?.trim_end().to_owned();
        if text.lines().rev().find_map(|line| section(line.trim())).as_ref() != Some(&self.project)
        {
            text += &format!("\n\n[{}]", self.project.display().to_string().replace('\n', " "));
        }
        files::write_private(
            &self.path,
            format!("{}\n{} {rule}\n", text.trim_start(), effect.word()),
        )
    }

    pub fn remove(&self, rule: &RuleLine) -> Result<()> {
        let text = self.text()?;
        let kept = text
            .lines()
            .enumerate()
            .filter(|(number, line)| Some(*number) != rule.line || !line.contains(&rule.text));
        files::write_private(
            &self.path,
            kept.flat_map(|(_, line)| [line, "\n"]).collect::<String>(),
        )
    }
}

fn section(line: &str) -> Option<PathBuf> {
    Some(expand_home(line.strip_prefix('[')?.strip_suffix(']')?.trim()))
}
