//! A three-way merge of lines, in bounded time.

use std::ops::Range;
use std::time::Duration;

use similar::DiffTag;

use crate::text::differences;

/// After this long a diff settles for a coarser answer, which can only turn a merge into a conflict.
const DIFF_LIMIT: Duration = Duration::from_millis(500);

/// Lines of the base, and what one side has in their place.
#[derive(PartialEq)]
struct Hunk<'a> {
    base: Range<usize>,
    lines: &'a [&'a [u8]],
}

/// `base` with both sides' changes. `None` if they touch, unless one only adds to the end.
pub fn merge(base: &[u8], one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    let base = lines(base);
    let one = lines(one);
    let other = lines(other);
    let mut hunks = hunks_of(&base, &one);
    hunks.extend(hunks_of(&base, &other));
    hunks.sort_by_key(|hunk| (hunk.base.start, hunk.base.end));
    hunks.dedup();

    let mut merged: Vec<&[u8]> = Vec::new();
    let mut previous: Option<&Hunk> = None;
    for hunk in &hunks {
        let copied = previous.map_or(0, |previous| previous.base.end);
        if let Some(previous) = previous
            && hunk.base.start <= copied
            && !is_appended_to(hunk, previous, base.len())
        {
            return None;
        }
        merged.extend(&base[copied..hunk.base.start]);
        merged.extend(hunk.lines);
        previous = Some(hunk);
    }
    merged.extend(&base[previous.map_or(0, |last| last.base.end)..]);
    Some(merged.concat())
}

/// Whether a hunk adds lines at the very end, after whole lines that the other side rewrote.
fn is_appended_to(hunk: &Hunk, previous: &Hunk, length: usize) -> bool {
    let ends_a_line = previous.lines.last().is_some_and(|line| line.ends_with(b"\n"));
    hunk.base.start == length && !previous.base.is_empty() && ends_a_line
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

fn hunks_of<'a>(base: &[&[u8]], side: &'a [&'a [u8]]) -> Vec<Hunk<'a>> {
    let mut hunks = Vec::new();
    for op in differences(base, side, DIFF_LIMIT) {
        if op.tag() != DiffTag::Equal {
            hunks.push(Hunk { base: op.old_range(), lines: &side[op.new_range()] });
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    #[test]
    fn changes_merge_unless_they_touch() {
        let file =
            |letters: &str| -> Vec<u8> { letters.bytes().flat_map(|c| [c, b'\n']).collect() };
        for (base, one, other, expected) in [
            ("abcde", "Xbcde", "abcdY", Some("XbcdY")),
            ("abcde", "bcde", "abcdeZ", Some("bcdeZ")),
            ("abc", "aXc", "aXc", Some("aXc")),
            ("abc", "XYZ", "abcd", Some("XYZd")),
            ("abc", "aXc", "aYc", None),
            ("abc", "Xbc", "aYc", None),
            ("abc", "ab", "abcd", None),
            ("ab", "abX", "abY", None),
        ] {
            let merged = super::merge(&file(base), &file(one), &file(other));
            assert_eq!(merged, expected.map(file), "{base}: {one} and {other}");
        }
    }
}
