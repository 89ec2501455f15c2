//! Taking a file that went and a like one that came for one file that was renamed.

use std::collections::HashSet;

use crate::protocol::{Change, FileDiff};
use crate::text::t;
use crate::workspace::diff;

/// Two of the changes, by their places.
pub struct Rename {
    pub from: usize,
    pub to: usize,
    /// What changed in the file.
    pub diff: FileDiff,
}

/// A file that came or went, and so may be one end of a rename.
struct End<'a> {
    /// Its place among the changes.
    at: usize,
    /// Without the blank ones, which all files have.
    lines: HashSet<&'a str>,
}

/// Each of the changes has the diff of its rank.
pub fn find(changes: &[&Change], diffs: &[FileDiff]) -> Vec<Rename> {
    let mut gone = Vec::new();
    let mut new = Vec::new();
    for (at, (change, diff)) in changes.iter().zip(diffs).enumerate() {
        if change.before.is_none() {
            new.push(End::of(at, diff));
        } else if change.after.is_none() {
            gone.push(End::of(at, diff));
        }
    }
    let mut renames = Vec::new();
    for (from, to) in pair_up(gone, new, changes) {
        let path = format!("{} → {}", diffs[from].path, diffs[to].path);
        let diff = if has_same_bytes(changes[from], changes[to]) {
            let hunks = format!("\\ {}\n", t!("diff.only_renamed"));
            FileDiff { path, hunks, ..FileDiff::default() }
        } else {
            let before = whole_text(&diffs[from]);
            let after = whole_text(&diffs[to]);
            diff::for_reading(path, Some(before.as_bytes()), Some(after.as_bytes()))
        };
        renames.push(Rename { from, to, diff });
    }
    renames
}

/// The diffs with one for each rename, in the place of its two ends.
pub fn folded(diffs: Vec<FileDiff>, renames: Vec<Rename>) -> Vec<FileDiff> {
    let mut diffs: Vec<Option<FileDiff>> = diffs.into_iter().map(Some).collect();
    for Rename { from, to, diff } in renames {
        diffs[from] = Some(diff);
        diffs[to] = None;
    }
    diffs.into_iter().flatten().collect()
}

/// The lines added and those removed. A renamed file counts only for what changed in it.
pub fn count_lines(diffs: &[FileDiff], renames: &[Rename]) -> (usize, usize) {
    let mut added: usize = diffs.iter().map(|diff| diff.added).sum();
    let mut removed: usize = diffs.iter().map(|diff| diff.removed).sum();
    for Rename { from, to, diff } in renames {
        added = added + diff.added - diffs[*to].added;
        removed = removed + diff.removed - diffs[*from].removed;
    }
    (added, removed)
}

/// Files with the same bytes are paired first, and then those that share most of their lines.
fn pair_up(gone: Vec<End>, mut new: Vec<End>, changes: &[&Change]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    let mut unpaired = Vec::new();
    for from in gone {
        match new.iter().position(|to| has_same_bytes(changes[from.at], changes[to.at])) {
            Some(found) => pairs.push((from.at, new.remove(found).at)),
            None => unpaired.push(from),
        }
    }
    for from in unpaired {
        let likest = (0..new.len()).max_by_key(|at| from.percent_shared(&new[*at]));
        if let Some(found) = likest
            && from.percent_shared(&new[found]) > 50
        {
            pairs.push((from.at, new.remove(found).at));
        }
    }
    pairs
}

fn has_same_bytes(gone: &Change, new: &Change) -> bool {
    let before = gone.before.as_ref().and_then(|state| state.hash());
    before.is_some() && before == new.after.as_ref().and_then(|state| state.hash())
}

/// The diff of a file that came or went has each of its lines, with its end.
fn signed_lines(diff: &FileDiff) -> impl Iterator<Item = &str> {
    diff.hunks.split_inclusive('\n').filter_map(|line| line.strip_prefix(['+', '-']))
}

fn whole_text(diff: &FileDiff) -> String {
    let mut text: String = signed_lines(diff).collect();
    if diff.hunks.ends_with("\n\\ No newline at end of file\n") {
        text.pop();
    }
    text
}

impl<'a> End<'a> {
    /// A diff that was cut gives no lines, since a change could hide in the rest.
    fn of(at: usize, diff: &'a FileDiff) -> Self {
        let mut lines = HashSet::new();
        if !diff.hunks.ends_with("\n\\ …\n") {
            lines.extend(signed_lines(diff).filter(|line| !line.trim().is_empty()));
        }
        Self { at, lines }
    }

    fn percent_shared(&self, other: &Self) -> usize {
        let shared = self.lines.intersection(&other.lines).count();
        100 * shared / self.lines.len().max(other.lines.len()).max(1)
    }
}
