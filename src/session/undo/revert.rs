//! One path's changes taken back, without the user's later work on it.

use crate::protocol::{Blob, Change, Hash, Result, State};
use crate::runtime::Host;

/// Joins the changes between which nothing else touched the path, so that those cancel which undo each other.
pub fn join<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<Change> {
    let mut joined: Vec<Change> = Vec::new();
    for next in changes {
        let mut change = next.clone();
        if let Some(earlier) = joined.pop_if(|earlier| same(&earlier.after, &next.before)) {
            // An edit keeps the mode that it finds, which the earlier change may have set.
            if let Some(State::File { mode: kept @ None, .. }) = &mut change.after {
                *kept = mode(&earlier.after);
            }
            change.before = earlier.before;
        }
        joined.extend(Some(change).filter(|change| !same(&change.before, &change.after)));
    }
    joined
}

fn mode(state: &Option<State>) -> Option<u32> {
    match state {
        Some(State::File { mode, .. } | State::Folder { mode }) => *mode,
        _ => None,
    }
}

/// The same, as far as the modes are known.
fn same(a: &Option<State>, b: &Option<State>) -> bool {
    alike(a, b) && mode(a).zip(mode(b)).is_none_or(|(a, b)| a == b)
}

pub struct Reverter<'a> {
    pub host: &'a Host,
    /// The file as it is on disk, which need not be in the store.
    pub at_hand: Option<Blob>,
    pub merged: bool,
}

impl Reverter<'_> {
    /// The state without this change, or `None` if later work is in the way.
    pub fn revert(
        &mut self,
        now: Option<State>,
        Change { before, after, .. }: &Change,
    ) -> Result<Option<Option<State>>> {
        use State::{File, Folder};
        let mode = |now: &Option<u32>, after: &Option<u32>, before: &Option<u32>| {
            if after.is_some() && now == after { before.or(*now) } else { *now }
        };
        Ok(match (&now, after, before) {
            (
                Some(File { hash, mode: now }),
                Some(File { hash: base, mode: after }),
                Some(File { hash: old, mode: before }),
            ) => self
                .merge(hash, base, old)?
                .map(|hash| Some(File { hash, mode: mode(now, after, before) })),
            (
                Some(Folder { mode: now }),
                Some(Folder { mode: after }),
                Some(Folder { mode: before }),
            ) => Some(Some(Folder { mode: mode(now, after, before) })),
            _ if alike(&now, after) => Some(before.clone()),
            _ => alike(&now, before).then_some(now),
        })
    }

    fn merge(&mut self, now: &Hash, base: &Hash, old: &Hash) -> Result<Option<Hash>> {
        if now == base || now == old {
            return Ok(Some(old.clone()));
        }
        if base == old {
            return Ok(Some(now.clone()));
        }
        let load = |hash: &Hash| match self.at_hand.as_ref().filter(|blob| blob.hash == *hash) {
            Some(blob) => Ok(Some(blob.bytes.clone())),
            None => self.host.journal.store.exact_blob(hash),
        };
        let (Some(now), Some(base), Some(old)) = (load(now)?, load(base)?, load(old)?) else {
            return Ok(None);
        };
        // Lines mean nothing in a binary file.
        let Some(merged) = (!base.contains(&0))
            .then(|| diffy::merge_bytes(&base, &now, &old).ok())
            .flatten()
            .map(Blob::new)
        else {
            return Ok(None);
        };
        self.host.journal.keep(&merged)?;
        self.merged = true;
        Ok(Some(merged.hash))
    }
}

/// The same but for the mode.
pub fn alike(a: &Option<State>, b: &Option<State>) -> bool {
    match (a, b) {
        (Some(State::File { hash: a, .. }), Some(State::File { hash: b, .. })) => a == b,
        (Some(State::Folder { .. }), Some(State::Folder { .. })) => true,
        _ => a == b,
    }
}
