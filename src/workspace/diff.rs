//! Differences between two states of a file.

use std::ops::Range;
use std::time::Duration;

use similar::{ChangeTag, DiffOp, DiffTag, TextDiff};

use super::TextFile;
use crate::protocol::FileDiff;
use crate::text::{self, t};

/// After this long, a coarser diff will do.
const PATIENCE: Duration = Duration::from_secs(1);

/// Lines with their endings. A lone `\r` ends nothing.
pub fn split_lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub fn line_ops(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    TextDiff::configure().timeout(PATIENCE).diff_slices(old, new).ops().to_vec()
}

/// The smallest spans of `old` to replace, each with the span of `new` that replaces it.
pub fn changed_spans(old: &str, new: &str) -> Vec<(Range<usize>, Range<usize>)> {
    let (old_lines, new_lines) = (split_lines(old), split_lines(new));
    let length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
    let (mut spans, mut old_at, mut new_at) = (Vec::new(), 0, 0);
    for op in line_ops(&old_lines, &new_lines) {
        let (old_end, new_end) = (
            old_at + length(&old_lines[op.old_range()]),
            new_at + length(&new_lines[op.new_range()]),
        );
        if op.tag() != DiffTag::Equal {
            let (removed, added) = (&old[old_at..old_end], &new[new_at..new_end]);
            let front = shared(removed.chars(), added.chars());
            let back = shared(removed[front..].chars().rev(), added[front..].chars().rev());
            spans.push((old_at + front..old_end - back, new_at + front..new_end - back));
        }
        (old_at, new_at) = (old_end, new_end);
    }
    spans
}

fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}

/// `None` stands for no file.
pub fn between(path: String, before: Option<&[u8]>, after: Option<&[u8]>) -> FileDiff {
    let [old, new] = [before, after].map(Option::unwrap_or_default);
    let (Some(old), Some(new)) = (TextFile::decode(old), TextFile::decode(new)) else {
        let hunks = format!(
            "\\ {}\n",
            t!(
                "diff.binary",
                before = text::size(old.len() as u64),
                after = text::size(new.len() as u64)
            )
        );
        return FileDiff { path, hunks, ..FileDiff::default() };
    };
    let (old, new) = (split_lines(&old.text), split_lines(&new.text));
    let lines = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let mut diff = FileDiff { path, ..FileDiff::default() };
    for hunk in lines.unified_diff().iter_hunks() {
        diff.hunks += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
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
