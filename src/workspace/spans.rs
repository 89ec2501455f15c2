//! Which lines and spans differ between two texts.

use std::ops::Range;
use std::time::Duration;

use similar::{DiffOp, DiffTag};

use crate::text::differences;

/// After this long, a coarser diff will do.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// A span of the old text, and the span of the new text that replaces it.
pub struct ChangedSpan {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Lines with their endings. A lone `\r` ends nothing.
pub fn split_lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// The steps that turn the old lines into the new ones.
pub fn line_ops(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    differences(old, new, DIFF_TIMEOUT)
}

/// The smallest spans to replace so that `old` becomes `new`.
pub fn changed_spans(old: &str, new: &str) -> Vec<ChangedSpan> {
    let old_lines = split_lines(old);
    let new_lines = split_lines(new);
    let length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
    let mut spans = Vec::new();
    let mut old_at = 0;
    let mut new_at = 0;
    for op in line_ops(&old_lines, &new_lines) {
        let old_end = old_at + length(&old_lines[op.old_range()]);
        let new_end = new_at + length(&new_lines[op.new_range()]);
        if op.tag() != DiffTag::Equal {
            let removed = &old[old_at..old_end];
            let added = &new[new_at..new_end];
            let front = common_length(removed.chars(), added.chars());
            let back = common_length(removed[front..].chars().rev(), added[front..].chars().rev());
            spans.push(ChangedSpan {
                old: old_at + front..old_end - back,
                new: new_at + front..new_end - back,
            });
        }
        old_at = old_end;
        new_at = new_end;
    }
    spans
}

/// The length in bytes of what both start with.
fn common_length(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}
