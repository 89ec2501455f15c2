//! The difference between two states of a file, as the user sees it.

use std::ops::Range;

use similar::udiff::UnifiedHunkHeader;
use similar::{ChangeTag, group_diff_ops};

use super::spans::{line_ops, split_lines};
use super::text_file::TextFile;
use crate::protocol::{FileDiff, MAX_INPUT_BYTES};
use crate::text::{self, t};

const READABLE_BYTES: usize = 100_000;
const CONTEXT_LINES: usize = 3;

/// A unified diff, or for a binary file its two sizes. `None` stands for no file.
pub fn between(path: String, before: Option<&[u8]>, after: Option<&[u8]>) -> FileDiff {
    let before = before.unwrap_or_default();
    let after = after.unwrap_or_default();
    if let Some(old) = TextFile::decode(before)
        && let Some(new) = TextFile::decode(after)
    {
        if old.has_cr_endings && new.has_cr_endings {
            return unified(path, &old.text, &new.text);
        }
        // Carriage returns that come or go are part of the change, and must be seen.
        let as_stored = |file: TextFile| {
            if file.has_cr_endings { file.text.replace('\n', "\r") } else { file.text }
        };
        return unified(path, &as_stored(old), &as_stored(new));
    }
    let before = text::size(before.len() as u64);
    let after = text::size(after.len() as u64);
    let sizes = t!("diff.binary", before = before, after = after);
    FileDiff { path, hunks: format!("\\ {sizes}\n"), ..FileDiff::default() }
}

/// Like `between`, cut to a length that somebody might read.
pub fn for_reading(path: String, before: Option<&[u8]>, after: Option<&[u8]>) -> FileDiff {
    if before.into_iter().chain(after).any(|bytes| bytes.len() > MAX_INPUT_BYTES) {
        return too_large(path);
    }
    let mut diff = between(path, before, after);
    cut(&mut diff);
    diff
}

pub fn cut(diff: &mut FileDiff) {
    if diff.hunks.len() > READABLE_BYTES {
        diff.hunks = format!("{}\n\\ …\n", text::head(&diff.hunks, READABLE_BYTES));
    }
}

/// The new lines of each change, counted from 1. Where lines were only removed, the range is empty.
pub fn changed_lines(diff: &FileDiff) -> Vec<Range<usize>> {
    let mut changes: Vec<Range<usize>> = Vec::new();
    let mut number = 1;
    for line in diff.hunks.lines() {
        if line.starts_with("@@") {
            let start = line.split('+').nth(1).and_then(|range| range.split([',', ' ']).next());
            number = start.and_then(|start| start.parse().ok()).unwrap_or(1).max(1);
        } else if line.starts_with(' ') {
            number += 1;
        } else if line.starts_with(['+', '-']) {
            let start = changes.pop_if(|last| last.end == number).map_or(number, |last| last.start);
            number += usize::from(line.starts_with('+'));
            changes.push(start..number);
        }
    }
    changes
}

pub fn too_large(path: String) -> FileDiff {
    FileDiff { path, hunks: format!("\\ {}\n", t!("diff.too_large")), ..FileDiff::default() }
}

fn unified(path: String, old: &str, new: &str) -> FileDiff {
    let old = split_lines(old);
    let new = split_lines(new);
    let mut diff = FileDiff { path, ..FileDiff::default() };
    for hunk in group_diff_ops(line_ops(&old, &new), CONTEXT_LINES) {
        diff.hunks += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            diff.added += usize::from(change.tag() == ChangeTag::Insert);
            diff.removed += usize::from(change.tag() == ChangeTag::Delete);
            diff.hunks += &format!("{}{}", change.tag(), change.value());
            if !change.value().ends_with('\n') {
                diff.hunks += "\n\\ No newline at end of file\n";
            }
        }
    }
    diff
}
