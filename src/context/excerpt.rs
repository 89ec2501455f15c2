//! The parts of a text that are worth keeping when the rest goes.

use std::collections::{HashMap, HashSet};

/// Shorter words say too little about where the work is.
const SHORTEST_NAME: usize = 6;
const MOST_MENTIONS: usize = 4;
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 8;
/// An edit quotes whole paragraphs of code, so an excerpt grows by up to this to end at a blank line.
const PARAGRAPH: usize = 15;
const TOP_LINES: usize = 20;

/// Words that look like names in code rather than prose.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| {
        (SHORTEST_NAME..60).contains(&word.len())
            && !word.starts_with(|c: char| c.is_ascii_digit())
            && word[1..].contains(|c: char| c == '_' || c.is_ascii_uppercase())
    })
}

/// The lines around those that the conversation has lately been about, with `…` for each gap.
/// `topics` are the names that it used.
pub fn relevant_lines(text: &str, topics: &HashSet<&str>) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    names(text)
        .filter(|name| topics.contains(name))
        .for_each(|name| *counts.entry(name).or_default() += 1);
    let mut kept = vec![false; lines.len()];
    // A name that is all over the file points nowhere in it.
    let is_hot = |line: &str| {
        names(line).any(|name| counts.get(name).is_some_and(|count| *count <= MOST_MENTIONS))
    };
    for at in (0..lines.len()).filter(|at| is_hot(lines[*at])) {
        let (first, end) = (at.saturating_sub(LINES_BEFORE), lines.len().min(at + LINES_AFTER));
        let is_blank = |at: &usize| lines[*at].trim().is_empty();
        let first = (first.saturating_sub(PARAGRAPH)..=first).rfind(is_blank).unwrap_or(first);
        let end =
            (end..lines.len().min(end + PARAGRAPH)).find(is_blank).map_or(end, |blank| blank + 1);
        kept[first..end].fill(true);
    }
    // Imports are at the top, and many changes need one more.
    kept.iter_mut().take(TOP_LINES).for_each(|kept| *kept = true);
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

/// The names in a text that are in view nowhere else, in at most `budget` bytes.
pub fn glossary<'a>(text: &'a str, in_view: &mut HashSet<&'a str>, budget: usize) -> String {
    let mut listed = String::new();
    for name in names(text) {
        if listed.len() + name.len() < budget && in_view.insert(name) {
            listed.extend([" ", name]);
        }
    }
    listed
}
