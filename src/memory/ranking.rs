//! Comparing memories with a prompt, and with each other.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::protocol::Label;
use crate::store::Memory;
use crate::text;
use crate::text::terms::{are_related, keywords};

/// Only the start of a prompt is compared, since the rest is mostly pasted.
const COMPARED_BYTES: usize = 4000;
/// They say how strongly or which way, not what about.
const FRAMING: [&str; 14] = [
    "always", "never", "not", "don", "prefer", "use", "now", "remember", "should", "must", "以后",
    "不要", "使用", "记住",
];

/// A memory, and how many of a query's words it has.
pub struct Scored {
    pub score: usize,
    pub memory: Memory,
}

/// The best first.
pub fn score(memories: Vec<Memory>, query: &str) -> Vec<Scored> {
    if memories.is_empty() {
        return Vec::new();
    }
    let asked = keywords(text::head(query, COMPARED_BYTES));
    let is_asked = |word: &&String| asked.iter().any(|other| are_related(word, other));
    let mut scored = Vec::new();
    for memory in memories {
        let score = keywords(&memory.text).iter().filter(is_asked).count();
        scored.push(Scored { score, memory });
    }
    scored.sort_by_key(|scored| Reverse(scored.score));
    scored
}

/// The memories that a prompt needs, within a budget of tokens, the oldest first.
pub fn relevant(memories: Vec<Memory>, prompt: &str, mut budget: u64) -> Vec<Memory> {
    let mut scored = score(memories, prompt);
    for Scored { score, memory } in &mut scored {
        if always_holds(memory.label) {
            *score += 2;
        }
    }
    scored.sort_by_key(|scored| Reverse(scored.score));
    let mut chosen = Vec::new();
    for Scored { score, memory } in scored {
        if score > 0
            && let Some(rest) = budget.checked_sub(text::tokens(&memory.text) + 2)
        {
            budget = rest;
            chosen.push(memory);
        }
    }
    chosen.sort_by_key(|memory| memory.updated);
    chosen
}

/// A preference holds whatever the prompt is about.
fn always_holds(label: Label) -> bool {
    match label {
        Label::UserPreference | Label::ProjectConvention => true,
        Label::UiPreference | Label::CodingStyle => true,
        Label::ArchitectureDecision | Label::Fact | Label::Summary | Label::Note => false,
    }
}

/// How much of their subjects two memories share, from 0 to 1.
pub fn likeness(one: &Memory, other: &Memory) -> f64 {
    if one.text == other.text {
        return 1.0;
    }
    let ours = subject(&one.text);
    let theirs = subject(&other.text);
    ours.intersection(&theirs).count() as f64 / ours.union(&theirs).count().max(1) as f64
}

fn subject(text: &str) -> BTreeSet<String> {
    keywords(text).into_iter().filter(|word| !FRAMING.contains(&word.as_str())).collect()
}
