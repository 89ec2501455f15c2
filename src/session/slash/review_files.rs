//! The rows of `/diff`. A file that went and a like one that came make one row.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::protocol::{Change, FileDiff};
use crate::text::t;
use crate::undo::SessionDiff;
use crate::workspace::diff;

/// A row of the review.
pub struct File {
    pub diff: FileDiff,
    /// As they are logged. A renamed file has two.
    pub paths: Vec<PathBuf>,
    fate: Fate,
}

enum Fate {
    Edited,
    New,
    Deleted,
    Renamed,
}

/// A file that came or went, and so may be one end of a rename.
struct End<'a> {
    /// Its place among the changes.
    at: usize,
    /// Without the blank ones, which all files have.
    lines: HashSet<&'a str>,
}

impl File {
    /// Its counts, and what else became of it.
    pub fn hint(&self) -> String {
        let stat = FileDiff::stat(std::slice::from_ref(&self.diff));
        match self.fate {
            Fate::Edited => stat,
            Fate::New => format!("{stat} · {}", t!("diff.new")),
            Fate::Deleted => format!("{stat} · {}", t!("diff.deleted")),
            Fate::Renamed => format!("{stat} · {}", t!("diff.renamed")),
        }
    }
}

pub fn files_of(changes: &SessionDiff) -> Vec<File> {
    let mut files = Vec::new();
    let mut gone = Vec::new();
    let mut new = Vec::new();
    for (at, (diff, change)) in changes.diffs.iter().zip(&changes.compared).enumerate() {
        let mut fate = Fate::Edited;
        if change.before.is_none() {
            fate = Fate::New;
            new.push(End::of(at, diff));
        } else if change.after.is_none() {
            fate = Fate::Deleted;
            gone.push(End::of(at, diff));
        }
        files.push(Some(File { diff: diff.clone(), paths: vec![change.path.clone()], fate }));
    }
    for (from, to) in pair_up(gone, new, &changes.compared) {
        files[from] = Some(renamed(changes, from, to));
        files[to] = None;
    }
    files.into_iter().flatten().collect()
}

/// Files with the same bytes are paired first, and then those that share most of their lines.
fn pair_up(gone: Vec<End>, mut new: Vec<End>, changes: &[Change]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    let mut unpaired = Vec::new();
    for from in gone {
        match new.iter().position(|to| has_same_bytes(&changes[from.at], &changes[to.at])) {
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

fn renamed(changes: &SessionDiff, from: usize, to: usize) -> File {
    let gone = &changes.compared[from];
    let new = &changes.compared[to];
    let path = format!("{} → {}", changes.diffs[from].path, changes.diffs[to].path);
    let diff = if has_same_bytes(gone, new) {
        let hunks = format!("\\ {}\n", t!("diff.only_renamed"));
        FileDiff { path, hunks, ..FileDiff::default() }
    } else {
        let before = whole_text(&changes.diffs[from]);
        let after = whole_text(&changes.diffs[to]);
        diff::for_reading(path, Some(before.as_bytes()), Some(after.as_bytes()))
    };
    File { diff, paths: vec![gone.path.clone(), new.path.clone()], fate: Fate::Renamed }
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
