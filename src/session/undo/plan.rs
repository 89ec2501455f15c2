//! Working out how to take changes back without taking the user's later work with them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::i18n::t;
use crate::protocol::{
    Blob, Change, Changes, Entry, EntryId, FileDiff, Hash, Restore, Result, State, text,
};
use crate::runtime::Host;
use crate::workspace::{diff, state};

pub struct Step {
    /// From what is there now to what will be.
    pub change: Change,
    pub shown: String,
    pub by_command: bool,
    pub merged: bool,
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Changed since in a way that does not merge, and so left alone.
    pub conflicts: Vec<String>,
    pub missed: BTreeSet<String>,
}

impl Plan {
    /// `changes` are oldest first.
    pub fn reverting<'a>(host: &Host, changes: impl Iterator<Item = &'a Changes>) -> Result<Self> {
        let (mut plan, mut by_path) =
            (Self::default(), BTreeMap::<&PathBuf, Vec<(&Change, bool)>>::new());
        for batch in changes {
            plan.missed.extend(batch.missed.iter().cloned());
            batch.files.iter().for_each(|change| {
                by_path.entry(&change.path).or_default().push((change, batch.by_command))
            });
        }
        for (path, history) in by_path {
            let real = host.toolbox.workspace.project.join(path);
            let shown = host.toolbox.workspace.show(&real);
            // Behind a link that took a folder's place there is nothing of ours.
            let Ok((now, blob)) =
                (if state::is_diverted(&real) { Ok((None, None)) } else { state::read(&real) })
            else {
                plan.conflicts.push(shown);
                continue;
            };
            let mut reverter = Reverter { host, at_hand: blob, merged: false };
            let mut wanted = Some(now.clone());
            for (change, _) in history.iter().rev() {
                wanted = wanted.map(|state| reverter.revert(state, change)).transpose()?.flatten();
            }
            match wanted {
                None => plan.conflicts.push(shown),
                Some(wanted) if wanted == now => {}
                Some(wanted) => {
                    let change = Change { path: path.clone(), before: now, after: wanted };
                    plan.steps.push(Step {
                        change,
                        shown,
                        by_command: history.iter().any(|(_, by_command)| *by_command),
                        merged: reverter.merged,
                    });
                }
            }
        }
        Ok(plan)
    }

    /// Keeps only the steps that succeeded. Returns the others' paths, each with the reason.
    pub fn apply(&mut self, host: &Host, undone: Vec<EntryId>) -> Result<Vec<String>> {
        // A folder is emptied before it goes, and made before it is filled.
        let (removals, others): (Vec<Step>, Vec<Step>) = std::mem::take(&mut self.steps)
            .into_iter()
            .partition(|step| step.change.after.is_none());
        let mut failed = Vec::new();
        for step in removals.into_iter().rev().chain(others) {
            match step.take(host)? {
                Ok(()) => self.steps.push(step),
                // A folder that holds other files stays.
                Err(error)
                    if step.change.after.is_none()
                        && error.kind() == io::ErrorKind::DirectoryNotEmpty => {}
                Err(error) => failed.push(format!("{}: {error}", step.shown)),
            }
        }
        self.steps.sort_by(|a, b| a.change.path.cmp(&b.change.path));
        // With only conflicts left, going ahead means giving up on them.
        let partial = !failed.is_empty() || (!self.conflicts.is_empty() && !self.steps.is_empty());
        host.journal.append(Entry::Restore(Restore {
            undone,
            partial,
            files: self.steps.iter().map(|step| step.change.clone()).collect(),
        }))?;
        Ok(failed)
    }
}

impl Step {
    /// What it overwrites is stored first, for a redo.
    fn take(&self, host: &Host) -> Result<io::Result<()>> {
        let (path, wanted) =
            (host.toolbox.workspace.project.join(&self.change.path), self.change.after.as_ref());
        match state::read(&path) {
            Ok((now, blob)) if now == self.change.before => {
                blob.map_or(Ok(()), |blob| host.journal.keep(&blob))?
            }
            _ => return Ok(Err(io::Error::other(t!("undo.moved_on")))),
        }
        let bytes = content(host, wanted)?.ok_or_else(|| io::Error::other(t!("undo.content_lost")));
        Ok(bytes.and_then(|bytes| state::put(&host.toolbox.writer, &path, wanted, &bytes)))
    }
    pub fn is_folder(&self) -> bool {
        [&self.change.before, &self.change.after]
            .into_iter()
            .flatten()
            .all(|state| matches!(state, State::Folder { .. }))
    }

    pub fn diff(&self, host: &Host) -> Result<FileDiff> {
        let now = state::read(&host.toolbox.workspace.project.join(&self.change.path))
            .ok()
            .and_then(|(_, blob)| blob);
        Ok(diff::between(
            self.shown.clone(),
            now.as_ref().map(|blob| &blob.bytes[..]),
            content(host, self.change.after.as_ref())?.as_deref(),
        ))
    }

    pub fn describe(&self) -> String {
        let what = match (&self.change.before, &self.change.after) {
            (_, None) => t!("undo.remove"),
            (None, _) => t!("undo.bring_back"),
            _ if self.merged => t!("undo.merge"),
            (before, after) if alike(before, after) => t!("undo.restore_mode"),
            (_, Some(State::Link { target })) => t!("undo.restore_link", target = target.display()),
            _ => t!("undo.restore"),
        };
        if self.by_command { t!("undo.during_command", what = what) } else { what }
    }
}

/// A file's bytes, which may be lost, or none for any other state.
pub fn content(host: &Host, state: Option<&State>) -> Result<Option<Vec<u8>>> {
    match state {
        Some(State::File { hash, .. }) => host.journal.store.exact_blob(hash),
        _ => Ok(Some(Vec::new())),
    }
}

pub fn names(steps: &[Step]) -> String {
    text::some_of(steps.iter().map(|step| {
        if step.is_folder() {
            Path::new(&step.shown).join("").display().to_string()
        } else {
            step.shown.clone()
        }
    }))
}

struct Reverter<'a> {
    host: &'a Host,
    /// The file as it is on disk, which need not be in the store.
    at_hand: Option<Blob>,
    merged: bool,
}

impl Reverter<'_> {
    /// The state without this change, or `None` if later work is in the way.
    fn revert(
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
fn alike(a: &Option<State>, b: &Option<State>) -> bool {
    match (a, b) {
        (Some(State::File { hash: a, .. }), Some(State::File { hash: b, .. })) => a == b,
        (Some(State::Folder { .. }), Some(State::Folder { .. })) => true,
        _ => a == b,
    }
}
