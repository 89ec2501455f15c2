//! Replacing text that a model quotes, which it rarely quotes perfectly.

mod fold;
mod indent;

use std::ops::Range;

use crate::text::{head, tail};

use similar::DiffTag;

pub use fold::Looseness;
use indent::Reindenter;

use super::diff::{line_ops, split_lines};

const PLACES_SHOWN: usize = 8;

/// The text with `old` replaced, or what the model needs to mend its call.
pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<String, String> {
    let (looseness, spans) = Looseness::ALL
        .into_iter()
        .map(|looseness| (looseness, looseness.find(text, old, all)))
        .find(|(_, spans)| !spans.is_empty())
        .ok_or_else(|| format!("`old` was not found. {}", nearest(text, old)))?;
    if spans.len() > 1 && (!all || looseness > Looseness::Endings) {
        return Err(ambiguous(text, &spans, looseness));
    }
    let (mut result, mut copied) = (String::with_capacity(text.len() + new.len()), 0);
    for span in spans {
        result += &text[copied..span.start];
        copied = span.end;
        result += &rewrite(text, span, old, new, looseness);
    }
    Ok(result + &text[copied..])
}

/// New content for a whole file, in that file's line endings.
pub fn overwrite(text: &str, new: &str) -> String {
    rewrite(text, 0..text.len(), text, new, Looseness::Exact)
}

/// What takes the place of `span`, which the model quoted as `old`. Lines that it left as they
/// were keep the file's own bytes, and the others take the file's endings and indentation.
pub fn rewrite(
    text: &str,
    span: Range<usize>,
    old: &str,
    new: &str,
    looseness: Looseness,
) -> String {
    let real = split_lines(&text[span.clone()]);
    // A model that writes a carriage return itself is changing the line endings on purpose.
    let keeps_endings = !new.contains("\r\n") && (text == old || !old.contains("\r\n"));
    if !keeps_endings && looseness == Looseness::Exact {
        return new.to_owned();
    }
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    let (old_lines, new_lines) = (split_lines(&old), split_lines(&new));
    let starts_line = span.start == 0 || text[..span.start].ends_with('\n');
    let reindenter = (looseness >= Looseness::Indentation)
        .then(|| Reindenter::new(text, &real, &old_lines, &new_lines, starts_line));
    let local = ending_near(text, span.end);

    let mut result = String::new();
    for op in line_ops(&old_lines, &new_lines) {
        let replaced = op.old_range();
        for (offset, index) in op.new_range().enumerate() {
            if op.tag() == DiffTag::Equal {
                result += real.get(replaced.start + offset).copied().unwrap_or_default();
                continue;
            }
            let body = new_lines[index].trim_end_matches('\n');
            match &reindenter {
                Some(reindenter) if index > 0 || starts_line => result += &reindenter.apply(body),
                _ => result += body,
            }
            if new_lines[index].ends_with('\n') {
                let neighbour = (replaced.start + offset).min(replaced.end.saturating_sub(1));
                result += real.get(neighbour).and_then(|line| ending(line)).unwrap_or(local);
            }
        }
    }
    result
}

/// Looks only so far, or each of many matches in one long line would cost the whole of it.
fn ending_near(text: &str, at: usize) -> &'static str {
    const REACH: usize = 2000;
    let (behind, ahead) = (tail(&text[..at], REACH), head(&text[at..], REACH));
    let end = ahead
        .find('\n')
        .map(|end| at + end)
        .or_else(|| Some(at - behind.len() + behind.rfind('\n')?));
    ending(end.map_or(text, |end| &text[..=end])).unwrap_or("\n")
}

fn ending(line: &str) -> Option<&'static str> {
    ["\r\n", "\n"].into_iter().find(|ending| line.ends_with(ending))
}

fn numbered(lines: &[&str], range: Range<usize>) -> String {
    let shown = lines.iter().enumerate().take(range.end).skip(range.start);
    shown
        .map(|(index, line)| format!("{:>5}| {}\n", index + 1, head(line.trim_end(), 300)))
        .collect()
}

fn ambiguous(text: &str, spans: &[Range<usize>], looseness: Looseness) -> String {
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

/// The stretch of the file that shares the most letter pairs with `old`.
pub fn nearest(text: &str, old: &str) -> String {
    let pairs = |line: &str| {
        line.trim()
            .as_bytes()
            .windows(2)
            .map(|pair| usize::from(pair[0]) << 8 | usize::from(pair[1]))
            .collect::<Vec<_>>()
    };
    let mut wanted = vec![false; 1 << 16];
    old.lines().flat_map(pairs).for_each(|pair| wanted[pair] = true);
    let lines = split_lines(text);
    let score = |line: &&str| {
        pairs(line).into_iter().map(|pair| if wanted[pair] { 2 } else { -1 }).sum::<i64>()
    };
    let scores: Vec<i64> = lines.iter().map(score).collect();
    let height = old.lines().count().clamp(1, 40).min(lines.len());
    if height == 0 {
        return "The file is empty.".to_owned();
    }
    let best = scores
        .windows(height)
        .enumerate()
        .rev()
        .max_by_key(|(_, window)| window.iter().sum::<i64>())
        .map_or(0, |(start, _)| start);
    format!(
        "The nearest lines (the numbers are not part of the file):\n{}",
        numbered(&lines, best.saturating_sub(2)..best + height + 2)
    )
}

#[cfg(test)]
mod tests;
