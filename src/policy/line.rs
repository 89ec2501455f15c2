//! A command's pattern as Claude Code writes it: a `*` spans words, and `:*` ends a prefix.

use super::shell::{SimpleCommand, Word};
use super::wildcard::{Wildcard, split_words};

/// Stands between the words of an allowed command, since no word can hold it.
const BETWEEN: &str = "\0";
/// Stands for a word that the shell has yet to expand, which only a `*` takes.
const UNKNOWN: &str = "\u{1}";
const OPERATORS: [char; 7] = ['|', '&', ';', '<', '>', '(', ')'];
const QUOTES: [char; 3] = ['"', '\'', '\\'];

#[derive(Clone, Debug)]
pub(super) struct LinePattern {
    /// Empty if the pattern is not one simple command.
    pub words: Vec<Wildcard>,
    /// The texts that a command's joined words may have.
    joined: Vec<Wildcard>,
    /// For a script's text, if the pattern has something that parsing takes out of a command.
    typed: Option<Wildcard>,
}

impl LinePattern {
    /// For a rule that allows. `None` unless it is one simple command.
    pub fn strict(pattern: &str) -> Option<Self> {
        let words = match pattern.strip_suffix(":*") {
            // A `*` inside such a prefix is no wildcard.
            Some(prefix) if prefix.contains('*') || prefix.trim().is_empty() => return None,
            Some(prefix) => split_words(&format!("{prefix} *"))?,
            None => split_words(pattern)?,
        };
        let mut joined = vec![join(&words, BETWEEN)];
        // `ls *` takes a bare `ls` too, but only if that `*` is the only one.
        if let Some((last, start)) = words.split_last()
            && last.is_any()
            && start.iter().all(|word| word.0.len() == 1)
        {
            joined.push(join(start, BETWEEN));
        }
        Some(Self { words, joined, typed: None })
    }

    /// For a rule that restricts, which holds with any further arguments too.
    pub fn generous(pattern: &str) -> Self {
        let prefix = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")).unwrap_or(pattern);
        let start = split_words(prefix).unwrap_or_default();
        let mut joined = Vec::new();
        if !start.is_empty() {
            joined.push(join(&start, " "));
            joined.push(join(&[&start[..], &[Wildcard::any()]].concat(), " "));
        }
        // As written, `deploy:*` also takes `deploy:live`.
        let words = if prefix.ends_with(' ') { None } else { split_words(pattern) };

        let is_syntax = |c| OPERATORS.contains(&c) || QUOTES.contains(&c) || "$`".contains(c);
        let sets_variable = prefix.split(' ').next().is_some_and(|first| first.contains('='));
        let needs_text = prefix.contains(is_syntax) || prefix.starts_with('*') || sets_variable;
        let typed = needs_text.then(|| Wildcard::parse(&format!("*{}*", evenly_spaced(prefix))));
        Self { words: words.unwrap_or(start), joined, typed }
    }

    pub fn allows(&self, words: &[&Word]) -> bool {
        let texts: Vec<&str> = words.iter().map(|word| word.literal().unwrap_or(UNKNOWN)).collect();
        self.takes(&texts.join(BETWEEN))
    }

    /// Whether the command starts as the pattern says.
    pub fn starts(&self, command: &SimpleCommand) -> bool {
        let texts: Vec<&str> = command.words.iter().map(Word::text).collect();
        self.takes(&texts.join(" "))
    }

    pub fn is_typed_in(&self, source: &str) -> bool {
        self.typed.as_ref().is_some_and(|typed| typed.matches(&evenly_spaced(source)))
    }

    fn takes(&self, text: &str) -> bool {
        self.joined.iter().any(|pattern| pattern.matches(text))
    }
}

fn join(words: &[Wildcard], between: &str) -> Wildcard {
    let mut pieces = Vec::new();
    let mut piece = String::new();
    for (index, Wildcard(parts)) in words.iter().enumerate() {
        if index > 0 {
            piece += between;
        }
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                pieces.push(std::mem::take(&mut piece));
            }
            piece += part;
        }
    }
    pieces.push(piece);
    Wildcard(pieces)
}

/// The text without quotes, and with one space on either side of each word and operator.
fn evenly_spaced(text: &str) -> String {
    let mut text = text.replace(QUOTES, "");
    for operator in OPERATORS {
        text = text.replace(operator, &format!(" {operator} "));
    }
    let words: Vec<&str> = text.split_whitespace().collect();
    format!(" {} ", words.join(" "))
}
