//! Suggestions for the word before the caret: commands after `/`, files after `@`.

use super::direction::Direction;
use super::render::{ACCENT, BOLD, DIM, Line, PLAIN};
use crate::protocol::SlashCommand;

const MOST_ROWS: usize = 8;

/// A list of suggestions, of which one is highlighted. It is closed while it has none.
#[derive(Default)]
pub struct Popup {
    /// The text before the caret that a suggestion replaces.
    pub typed: String,
    suggestions: Vec<Suggestion>,
    current: usize,
}

struct Suggestion {
    text: String,
    description: String,
}

/// An `@` word, such as `@src/main.rs:10-20`.
pub struct Mention<'a> {
    pub path: &'a str,
    /// The line range with the mark before it, or nothing.
    range: &'a str,
}

/// The `/command` or `@path` that is being typed, if any.
pub fn trigger(before_caret: &str) -> Option<&str> {
    let word = before_caret.rsplit(char::is_whitespace).next()?;
    if word.starts_with('/') && word.len() == before_caret.len() {
        return Some(word);
    }
    let (before, mention) = word.split_at(word.rfind('@')?);
    let is_mail_address = before.ends_with(|c: char| c.is_ascii_alphanumeric());
    if is_mail_address { None } else { Some(mention) }
}

impl<'a> Mention<'a> {
    pub fn parse(typed: &'a str) -> Self {
        let word = typed.trim_start_matches('@');
        match word.rfind([':', '#']) {
            Some(at) if is_line_range(&word[at + 1..]) => {
                Self { path: &word[..at], range: &word[at..] }
            }
            _ => Self { path: word, range: "" },
        }
    }

    fn spelled(&self) -> String {
        let quote = if self.path.contains(' ') { "\"" } else { "" };
        format!("@{quote}{}{quote}{}", self.path, self.range)
    }
}

fn is_line_range(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == 'L' || c == '-')
}

impl Popup {
    /// A popup that stays closed until the text before the caret changes.
    pub fn dismissed(before_caret: &str) -> Self {
        Self { typed: trigger(before_caret).unwrap_or_default().to_owned(), ..Self::default() }
    }

    /// The commands that have what is typed: an exact match first, then those that start with it.
    pub fn commands<'a>(typed: &str, commands: impl Iterator<Item = &'a SlashCommand>) -> Self {
        let wanted = &typed[1..];
        let mut found: Vec<&SlashCommand> =
            commands.filter(|command| command.name.contains(wanted)).collect();
        found.sort_by_key(|command| (command.name != wanted, !command.name.starts_with(wanted)));
        let mut suggestions = Vec::new();
        for command in found {
            let text = format!("/{}", command.name);
            suggestions.push(Suggestion { text, description: command.description.clone() });
        }
        Self { typed: typed.to_owned(), suggestions, current: 0 }
    }

    /// Shows the paths that were found for `query`, unless the user has typed on since.
    pub fn offer_files(&mut self, query: &str, paths: Vec<String>) {
        let typed = Mention::parse(&self.typed);
        if !self.typed.starts_with('@') || typed.path != query {
            return;
        }
        self.current = 0;
        self.suggestions.clear();
        for path in paths {
            let text = Mention { path: &path, range: typed.range }.spelled();
            self.suggestions.push(Suggestion { text, description: String::new() });
        }
    }

    pub fn chosen(&self) -> Option<&str> {
        self.suggestions.get(self.current).map(|suggestion| suggestion.text.as_str())
    }

    pub fn close(&mut self) {
        self.suggestions.clear();
    }

    /// Moves the highlight, which wraps around at the ends.
    pub fn advance(&mut self, direction: Direction) {
        let count = self.suggestions.len().max(1);
        self.current = match direction {
            Direction::Back => (self.current + count - 1) % count,
            Direction::Forward => (self.current + 1) % count,
        };
    }

    pub fn lines(&self) -> Vec<Line> {
        let first = (self.current + 1).saturating_sub(MOST_ROWS);
        let mut lines = Vec::new();
        for (at, suggestion) in self.suggestions.iter().enumerate().skip(first).take(MOST_ROWS) {
            let text = format!("{:<14} ", suggestion.text);
            let line = if at == self.current {
                Line::of(ACCENT, "› ").and(BOLD, &text)
            } else {
                Line::of(ACCENT, "  ").and(PLAIN, &text)
            };
            lines.push(line.and(DIM, &suggestion.description));
        }
        lines
    }
}
