//! One path's changes taken back, without the user's later work on it.

use super::merge::merge;
use crate::journal::Log;
use crate::protocol::{Blob, Change, Hash, Result, State};

/// What becomes of a path when a change to it is taken back.
#[derive(Debug, PartialEq)]
pub enum Reverted {
    To(Option<State>),
    /// Later work is in the way.
    Conflict,
}

/// Takes back the changes to one path, the latest first.
pub struct Reverter<'a> {
    pub log: &'a Log,
    /// The file as it is on disk, which need not be in the store.
    pub on_disk: Option<Blob>,
    /// A three-way merge was needed.
    pub merged: bool,
}

impl Reverter<'_> {
    /// `changes` are oldest first.
    pub fn revert_all(&mut self, now: Option<State>, changes: &[&Change]) -> Result<Reverted> {
        let mut state = now;
        for change in join(changes).iter().rev() {
            match self.revert(state, change)? {
                Reverted::To(earlier) => state = earlier,
                Reverted::Conflict => return Ok(Reverted::Conflict),
            }
        }
        Ok(Reverted::To(state))
    }

    fn revert(&mut self, now: Option<State>, change: &Change) -> Result<Reverted> {
        use State::{File, Folder};
        let mode = reverted_mode(&now, change);
        Ok(match (&now, &change.after, &change.before) {
            (
                Some(File { hash, .. }),
                Some(File { hash: base, .. }),
                Some(File { hash: old, .. }),
            ) => match self.merge(hash, base, old)? {
                Some(hash) => Reverted::To(Some(File { hash, mode })),
                None => Reverted::Conflict,
            },
            (Some(Folder { .. }), Some(Folder { .. }), Some(Folder { .. })) => {
                Reverted::To(Some(Folder { mode }))
            }
            _ if same_content(&now, &change.after) => Reverted::To(change.before.clone()),
            // An empty file holds nothing to lose, and merely opening a database makes one.
            (Some(File { hash, .. }), None, Some(File { .. })) if *hash == Hash::of("") => {
                Reverted::To(change.before.clone())
            }
            _ if same_content(&now, &change.before) => Reverted::To(now),
            _ => Reverted::Conflict,
        })
    }

    /// `old`, with the changes from `base` to `now`. `None` if they do not merge.
    fn merge(&mut self, now: &Hash, base: &Hash, old: &Hash) -> Result<Option<Hash>> {
        if now == base || now == old {
            return Ok(Some(old.clone()));
        }
        if base == old {
            return Ok(Some(now.clone()));
        }
        let (Some(now), Some(base), Some(old)) =
            (self.load(now)?, self.load(base)?, self.load(old)?)
        else {
            return Ok(None);
        };
        // Lines mean nothing in a binary file.
        if base.contains(&0) {
            return Ok(None);
        }
        let Some(merged) = merge(&base, &now, &old) else { return Ok(None) };
        let merged = Blob::new(merged);
        self.log.keep(&merged)?;
        self.merged = true;
        Ok(Some(merged.hash))
    }

    fn load(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        match &self.on_disk {
            Some(blob) if blob.hash == *hash => Ok(Some(blob.bytes.clone())),
            _ => self.log.store.exact_blob(hash),
        }
    }
}

/// Joins the changes between which nothing else touched the path, so that two which undo each
/// other cancel.
fn join(changes: &[&Change]) -> Vec<Change> {
    let mut joined: Vec<Change> = Vec::new();
    for &next in changes {
        let mut change = next.clone();
        if let Some(earlier) = joined.pop_if(|earlier| same(&earlier.after, &next.before)) {
            // An edit keeps the mode that it finds, which the earlier change may have set.
            if let Some(State::File { mode: kept @ None, .. }) = &mut change.after {
                *kept = mode(&earlier.after);
            }
            change.before = earlier.before;
        }
        if !same(&change.before, &change.after) {
            joined.push(change);
        }
    }
    joined
}

/// The mode from before the change, unless the user has set another since.
fn reverted_mode(now: &Option<State>, change: &Change) -> Option<u32> {
    let present = mode(now);
    if present.is_some() && present == mode(&change.after) {
        mode(&change.before).or(present)
    } else {
        present
    }
}

fn mode(state: &Option<State>) -> Option<u32> {
    match state {
        Some(State::File { mode, .. } | State::Folder { mode }) => *mode,
        Some(State::Link { .. }) | None => None,
    }
}

/// The same, as far as the modes are known.
pub fn same(a: &Option<State>, b: &Option<State>) -> bool {
    same_content(a, b) && mode(a).zip(mode(b)).is_none_or(|(a, b)| a == b)
}

/// The same but for the mode.
pub fn same_content(a: &Option<State>, b: &Option<State>) -> bool {
    match (a, b) {
        (Some(State::File { hash: a, .. }), Some(State::File { hash: b, .. })) => a == b,
        (Some(State::Folder { .. }), Some(State::Folder { .. })) => true,
        _ => a == b,
    }
}
