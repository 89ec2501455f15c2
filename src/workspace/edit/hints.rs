//! What a model is told when its quotation matches no place, or several.

use std::ops::Range;

use super::fold::Looseness;
use crate::text::head;
use crate::workspace::spans::split_lines;

const PLACES_SHOWN: usize = 8;

/// Shows the model each place that `old` matches.
pub fn ambiguous(text: &str, spans: &[Range<usize>], looseness: Looseness) -> String {
    let lines = split_lines(text);
    let hint =
        if looseness <= Looseness::Endings { ", or set `all` to replace them all" } else { "" };
    let mut message =
        format!("`old` matches {} places. Add surrounding lines to pick one{hint}.\n", spans.len());
    for span in spans.iter().take(PLACES_SHOWN) {
        let line = text[..span.start].matches('\n').count();
        message += &format!(
            "At line {}:\n{}",
            line + 1,
            numbered(&lines, line.saturating_sub(1)..line + 2)
        );
    }
    message
}

/// Shows the model the stretch of the file that shares the most letter pairs with `old`.
pub fn nearest(text: &str, old: &str) -> String {
    let lines = split_lines(text);
    if lines.is_empty() {
        return "The file is empty.".to_owned();
    }
    let mut wanted = vec![false; 1 << 16];
    for pair in old.lines().flat_map(byte_pairs) {
        wanted[pair] = true;
    }
    let score = |line: &&str| byte_pairs(line).map(|pair| if wanted[pair] { 2 } else { -1 }).sum();
    let scores: Vec<i64> = lines.iter().map(score).collect();
    let height = old.lines().count().clamp(1, 40).min(lines.len());
    // Reversed, so that the first of equal stretches wins.
    let stretches = scores.windows(height).enumerate().rev();
    let best = stretches.max_by_key(|(_, scores)| scores.iter().sum::<i64>());
    let start = best.map_or(0, |(start, _)| start);
    let shown = numbered(&lines, start.saturating_sub(2)..start + height + 2);
    format!("The nearest lines (the numbers are not part of the file):\n{shown}")
}

/// Each two neighbouring bytes of the line, as one number.
fn byte_pairs(line: &str) -> impl Iterator<Item = usize> {
    line.trim().as_bytes().windows(2).map(|pair| usize::from(pair[0]) << 8 | usize::from(pair[1]))
}

/// The lines in `range`, each with its number.
fn numbered(lines: &[&str], range: Range<usize>) -> String {
    let shown = lines.iter().enumerate().take(range.end).skip(range.start);
    shown
        .map(|(index, line)| format!("{:>5}| {}\n", index + 1, head(line.trim_end(), 300)))
        .collect()
}
