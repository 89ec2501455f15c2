//! What a search asks for: its words, and those of them that look like names in code.

use crate::text::terms::{are_related, keywords, parts};

pub(super) const MOST_WORDS: usize = 64;

/// A query, taken apart.
pub struct Query {
    /// The terms to look up.
    pub words: Vec<String>,
    /// The words that are written as names in code, with their case.
    pub symbols: Vec<String>,
    /// Whether it has no spaces, in which case it is taken for a name whatever its case.
    pub is_symbol: bool,
    /// It has more words than are used.
    pub is_cut: bool,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let is_symbol = !text.trim().contains(char::is_whitespace);
        let written = text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .take(MOST_WORDS);
        let mut symbols = Vec::new();
        for (position, word) in written.enumerate() {
            let is_compound = parts(word).len() > 1;
            let is_proper_name = position > 0 && word.starts_with(char::is_uppercase);
            if is_symbol || is_compound || is_proper_name {
                symbols.push(word.to_owned());
            }
        }
        let mut words = keywords(text);
        let is_cut = words.len() > MOST_WORDS;
        words.truncate(MOST_WORDS);
        Self { words, symbols, is_symbol, is_cut }
    }

    /// Whether it has this lowercase word in some form.
    pub fn mentions(&self, word: &str) -> bool {
        self.words.iter().any(|asked| are_related(asked, word))
    }

    /// The share of a name's parts that the query has, from 0 to 1.
    pub fn coverage(&self, name: &str) -> f64 {
        let parts: Vec<String> = parts(name).iter().map(|part| part.to_lowercase()).collect();
        if self.words.contains(&parts.concat()) {
            return 1.0;
        }
        let mentioned = parts.iter().filter(|part| self.mentions(part)).count();
        mentioned as f64 / parts.len().max(1) as f64
    }
}
