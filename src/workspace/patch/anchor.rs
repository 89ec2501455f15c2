//! The part of a file that a hunk's `@@` lines point to.

use std::ops::Range;

/// A line that an anchor names, and what lies under it.
#[derive(Clone, Copy)]
pub struct Scope {
    pub line: usize,
    /// The first line after the block that it opens. `None` if it opens none.
    pub block_end: Option<usize>,
}

impl Scope {
    /// Which of these starts, for a hunk of `length` lines, it can mean.
    pub fn choose(self, starts: &[usize], length: usize) -> Vec<usize> {
        // A hunk may quote its anchor.
        let is_under = |at: &usize| {
            at + length > self.line && self.block_end.is_none_or(|block_end| *at <= block_end)
        };
        let mut under: Vec<usize> = starts.iter().copied().filter(is_under).collect();
        if self.block_end.is_none() || under.first().is_some_and(|first| *first <= self.line + 1) {
            under.truncate(1);
        }
        under
    }
}

/// Every line that the last anchor can name, with each anchor under the one before it. The error
/// is the anchor that names none.
pub fn scopes<'a>(lines: &[&str], anchors: &'a [String]) -> Result<Vec<Scope>, &'a str> {
    let mut scopes: Vec<Scope> = Vec::new();
    for anchor in anchors {
        let under = |scope: &Scope| scope.line + 1..scope.block_end.unwrap_or(lines.len());
        let mut ranges: Vec<Range<usize>> = scopes.iter().map(under).collect();
        if ranges.is_empty() {
            ranges.push(0..lines.len());
        }
        let named = named_lines(lines, &ranges, anchor);
        if named.is_empty() {
            return Err(anchor);
        }
        let scope = |line| Scope { line, block_end: block_end(lines, line) };
        scopes = named.into_iter().map(scope).collect();
    }
    Ok(scopes)
}

/// The lines that are the anchor, or else those that have it as whole words.
fn named_lines(lines: &[&str], ranges: &[Range<usize>], anchor: &str) -> Vec<usize> {
    let within = (0..lines.len()).filter(|at| ranges.iter().any(|range| range.contains(at)));
    let equal: Vec<usize> = within.clone().filter(|&at| lines[at].trim() == anchor).collect();
    if !equal.is_empty() {
        return equal;
    }
    let words = anchor.trim_end_matches([':', '{', ' ']);
    within.filter(|&at| has_words(lines[at], words)).collect()
}

fn has_words(line: &str, words: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let joins = |left: &str, right: &str| left.ends_with(is_word) && right.starts_with(is_word);
    let stands_alone = |at: usize| {
        let (before, after) = (&line[..at], &line[at + words.len()..]);
        !joins(before, words) && !joins(words, after)
    };
    !words.is_empty() && line.match_indices(words).any(|(at, _)| stands_alone(at))
}

/// Where the lines that are indented under this one end.
fn block_end(lines: &[&str], opening: usize) -> Option<usize> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut has_body = false;
    for (at, line) in lines.iter().enumerate().skip(opening + 1) {
        let text = line.trim();
        // The rest of a signature, a label or a directive can stand as far out as the opening.
        let goes_on = text.is_empty()
            || text.starts_with([')', '{'])
            || ["where", "public:", "protected:", "private:"].contains(&text)
            || (has_body && text.starts_with('#'));
        if indent(line) > indent(lines[opening]) && !text.is_empty() {
            has_body = true;
        } else if !goes_on {
            return has_body.then_some(at);
        }
    }
    has_body.then_some(lines.len())
}
