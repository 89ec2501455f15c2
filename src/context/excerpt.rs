//! The parts of a text that are worth keeping when the rest goes.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::text;

/// Shorter words say too little about where the work is.
const SHORTEST_NAME: usize = 6;
/// A name that is all over a file points nowhere in it.
const MOST_MENTIONS: usize = 4;
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 8;
/// An edit quotes whole paragraphs, so an excerpt grows by up to this to end at a blank line.
const PARAGRAPH: usize = 15;
/// Imports are at the top, and many changes need one more.
const TOP_LINES: usize = 20;

/// The start of a text, in at most this many tokens.
pub fn within(text: &str, tokens: u64) -> &str {
    let mut kept = text::head(text, tokens as usize * 4);
    while text::tokens(kept) > tokens {
        kept = text::head(kept, kept.len() * 9 / 10);
    }
    kept
}

/// Words that look like names in code rather than prose. The text may be JSON, with its escapes.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split("\\n").flat_map(|line| line.split("\\t"));
    let words =
        pieces.flat_map(|piece| piece.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words.filter(|word| {
        (SHORTEST_NAME..60).contains(&word.len())
            && !word.starts_with(|c: char| c.is_ascii_digit())
            && word[1..].contains(|c: char| c == '_' || c.is_ascii_uppercase())
            && is_varied(word)
    })
}

/// Whether it is more than a rule or a row of marks, such as `______` or `FFFFFF`.
fn is_varied(word: &str) -> bool {
    let letters = word.bytes().fold(0_u128, |seen, byte| seen | 1 << byte);
    letters.count_ones() > 3
}

/// The lines around those that the conversation has lately been about, with `…` for each gap.
/// `topics` are the names that it used.
pub fn relevant_lines(text: &str, topics: &HashSet<&str>) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let mut mentions: HashMap<&str, usize> = HashMap::new();
    for name in names(text).filter(|name| topics.contains(name)) {
        *mentions.entry(name).or_default() += 1;
    }
    mentions.retain(|_, count| *count <= MOST_MENTIONS);

    let mut kept = vec![false; lines.len()];
    kept[..TOP_LINES.min(lines.len())].fill(true);
    for (at, line) in lines.iter().enumerate() {
        if names(line).any(|name| mentions.contains_key(name)) {
            kept[surroundings(&lines, at)].fill(true);
        }
    }

    let mut excerpt = String::new();
    for (at, line) in lines.iter().enumerate() {
        if kept[at] {
            excerpt.extend([line, "\n"]);
        } else if at == 0 || kept[at - 1] {
            excerpt += "…\n";
        }
    }
    excerpt
}

/// The lines around one, out to a blank line on either side if there is one near.
fn surroundings(lines: &[&str], at: usize) -> Range<usize> {
    let is_blank = |at: &usize| lines[*at].trim().is_empty();
    let first = at.saturating_sub(LINES_BEFORE);
    let end = lines.len().min(at + LINES_AFTER);
    let blank_before = (first.saturating_sub(PARAGRAPH)..=first).rfind(is_blank);
    let blank_after = (end..lines.len().min(end + PARAGRAPH)).find(is_blank);
    blank_before.unwrap_or(first)..blank_after.map_or(end, |blank| blank + 1)
}

/// Those of the names that are in view nowhere else, in at most `budget` bytes.
pub fn glossary<'a>(
    names: impl Iterator<Item = &'a str>,
    in_view: &mut HashSet<&'a str>,
    budget: usize,
) -> String {
    let mut listed = String::new();
    for name in names {
        if listed.len() + name.len() < budget && in_view.insert(name) {
            listed.extend([" ", name]);
        }
    }
    listed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escape_is_no_part_of_a_name() {
        let arguments = r#"{"new": "\nVersion\nadd_item\tcart_total"}"#;
        assert_eq!(Vec::from_iter(names(arguments)), ["add_item", "cart_total"]);
    }
}
