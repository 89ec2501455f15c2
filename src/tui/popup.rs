//! Suggestions under the caret: commands after `/`, files after `@`.

use super::render::{ACCENT, BOLD, DIM, Line, PLAIN};
use crate::protocol::SlashCommand;

const MOST_ROWS: usize = 8;

#[derive(Default)]
pub struct Popup {
    /// The text before the caret that a suggestion replaces.
    pub typed: String,
    /// Each suggestion, and its description.
    items: Vec<(String, String)>,
    current: usize,
}

/// The `/command` or `@path` that is being typed, if any.
pub fn trigger(before_caret: &str) -> Option<&str> {
    let word = before_caret.rsplit(char::is_whitespace).next()?;
    if word.starts_with('/') && word.len() == before_caret.len() {
        return Some(word);
    }
    word.rfind('@')
        .filter(|at| !word[..*at].ends_with(|c: char| c.is_ascii_alphanumeric()))
        .map(|at| &word[at..])
}

/// An `@` word's path, and the line range after it.
pub fn split_range(typed: &str) -> (&str, &str) {
    let path = typed.trim_start_matches('@');
    let is_range = |at: &usize| {
        at + 1 < path.len()
            && path[at + 1..].chars().all(|c| c.is_ascii_digit() || "L-".contains(c))
    };
    path.split_at(path.rfind([':', '#']).filter(is_range).unwrap_or(path.len()))
}

impl Popup {
    /// Stays closed until the text before the caret changes.
    pub fn dismissed(before_caret: &str) -> Self {
        Self { typed: trigger(before_caret).unwrap_or_default().to_owned(), ..Self::default() }
    }

    pub fn commands<'a>(typed: &str, commands: impl Iterator<Item = &'a SlashCommand>) -> Self {
        let wanted = &typed[1..];
        let mut found: Vec<&SlashCommand> =
            commands.filter(|command| command.name.contains(wanted)).collect();
        found.sort_by_key(|command| (command.name != wanted, !command.name.starts_with(wanted)));
        let items = found
            .into_iter()
            .map(|command| (format!("/{}", command.name), command.description.clone()))
            .collect();
        Self { typed: typed.to_owned(), items, current: 0 }
    }

    pub fn offer_files(&mut self, query: &str, paths: Vec<String>) {
        let (wanted, range) = split_range(&self.typed);
        if self.typed.starts_with('@') && wanted == query {
            let mention = |path: String| {
                if path.contains(' ') {
                    format!("@\"{path}\"{range}")
                } else {
                    format!("@{path}{range}")
                }
            };
            (self.items, self.current) =
                (paths.into_iter().map(|path| (mention(path), String::new())).collect(), 0);
        }
    }

    pub fn chosen(&self) -> Option<&str> {
        self.items.get(self.current).map(|(text, _)| text.as_str())
    }

    pub fn close(&mut self) {
        self.items.clear();
    }

    pub fn advance(&mut self, forward: bool) {
        self.current = (self.current
            + if forward { 1 } else { self.items.len().saturating_sub(1) })
            % self.items.len().max(1);
    }

    pub fn lines(&self) -> Vec<Line> {
        let shown = self
            .items
            .iter()
            .enumerate()
            .skip((self.current + 1).saturating_sub(MOST_ROWS))
            .take(MOST_ROWS);
        let line = |(at, (text, description)): (usize, &(String, String))| {
            let (mark, style) = if at == self.current { ("› ", BOLD) } else { ("  ", PLAIN) };
            Line::of(ACCENT, mark).and(style, &format!("{text:<14} ")).and(DIM, description)
        };
        shown.map(line).collect()
    }
}
