//! Replacing text that a model quotes, which it rarely quotes perfectly.
//!
//! `replace` looks for the quotation at each `Looseness` in turn. `rewrite` then fits the new text
//! to the file's line endings and indentation. A failure comes with hints for the next try.

mod fold;
mod hints;
mod indent;

use std::ops::Range;

use similar::DiffTag;

pub use fold::Looseness;
use hints::ambiguous;
pub use hints::nearest;
use indent::Reindenter;

use super::spans::{line_ops, split_lines};
use crate::text::{head, tail};

/// The text with `old` replaced, or what the model needs to mend its call.
pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<String, String> {
    let (looseness, spans) = Looseness::ALL
        .into_iter()
        .map(|looseness| (looseness, looseness.find(text, old, all)))
        .find(|(_, spans)| !spans.is_empty())
        .ok_or_else(|| format!("`old` was not found. {}", nearest(text, old)))?;
    // A loose match is too doubtful to replace more than once.
    if spans.len() > 1 && (!all || looseness > Looseness::Endings) {
        return Err(ambiguous(text, &spans, looseness));
    }
    let mut result = String::with_capacity(text.len() + new.len());
    let mut copied = 0;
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
    let old = old.replace("\r\n", "\n");
    let new = new.replace("\r\n", "\n");
    let old_lines = split_lines(&old);
    let new_lines = split_lines(&new);
    let starts_line = span.start == 0 || text[..span.start].ends_with('\n');
    let reindenter = (looseness >= Looseness::Indentation)
        .then(|| Reindenter::new(text, &real, &old_lines, &new_lines, starts_line));
    let local_ending = ending_near(text, span.end);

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
                result += real.get(neighbour).and_then(|line| ending(line)).unwrap_or(local_ending);
            }
        }
    }
    result
}

/// The line ending in use around this offset. It looks only so far, or each of many matches in one
/// long line would cost the whole of it.
fn ending_near(text: &str, at: usize) -> &'static str {
    const REACH: usize = 2000;
    let behind = tail(&text[..at], REACH);
    let ahead = head(&text[at..], REACH);
    let through_newline = if let Some(newline) = ahead.find('\n') {
        &text[..=at + newline]
    } else if let Some(newline) = behind.rfind('\n') {
        &text[..=at - behind.len() + newline]
    } else {
        text
    };
    ending(through_newline).unwrap_or("\n")
}

fn ending(line: &str) -> Option<&'static str> {
    ["\r\n", "\n"].into_iter().find(|ending| line.ends_with(ending))
}

#[cfg(test)]
mod tests;
