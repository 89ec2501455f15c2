//! Working out how to take changes back without taking the user's later work with them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::revert::{Reverter, alike, join};
use crate::protocol::{Blob, Change, Changes, Entry, EntryId, FileDiff, Restore, Result, State};
use crate::runtime::Host;
use crate::text::{self, t};
use crate::workspace::{diff, state};

pub struct Step {
    /// From what is there now to what will be.
    pub change: Change,
    pub shown: String,
    pub by_command: bool,
    pub merged: bool,
    /// The old content held an API key, which was never stored and is no longer set.
    pub lacks_key: bool,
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
            for change in join(history.iter().map(|(change, _)| *change)).iter().rev() {
                wanted = wanted.map(|state| reverter.revert(state, change)).transpose()?.flatten();
            }
            match wanted {
                None => plan.conflicts.push(shown),
                Some(wanted) if wanted == now => {}
                Some(mut wanted) => {
                    let lacks_key = settle_for_masked(host, wanted.as_mut())?;
                    let change = Change { path: path.clone(), before: now, after: wanted };
                    plan.steps.push(Step {
                        change,
                        shown,
                        by_command: history.iter().any(|(_, by_command)| *by_command),
                        merged: reverter.merged,
                        lacks_key,
                    });
                }
            }
        }
        plan.spare_occupied_folders(&host.toolbox.workspace.project);
        Ok(plan)
    }

    /// A folder that holds other files stays, and the preview must not promise otherwise.
    fn spare_occupied_folders(&mut self, project: &Path) {
        let mut going = BTreeSet::new();
        for step in self.steps.iter().rev().filter(|step| step.change.after.is_none()) {
            let path = project.join(&step.change.path);
            let inside = step.is_folder().then(|| path.read_dir().ok()).flatten();
            if inside.into_iter().flatten().flatten().all(|entry| going.contains(&entry.path())) {
                going.insert(path);
            }
        }
        self.steps.retain(|step| {
            step.change.after.is_some() || going.contains(&project.join(&step.change.path))
        });
    }

    /// Keeps only the steps that succeeded. Returns the others' paths, each with the reason.
    pub fn apply(&mut self, host: &Host, undone: Vec<EntryId>) -> Result<Vec<String>> {
        // What is overwritten is stored and logged first, so that a redo has it after a crash too.
        for step in &self.steps {
            step.present(host).map_or(Ok(()), |blob| host.journal.keep(&blob))?;
        }
        let files = self.steps.iter().map(|step| step.change.clone()).collect();
        host.journal.append(Entry::Restore(Restore {
            undone: undone.clone(),
            partial: true,
            files,
        }))?;
        // A folder is emptied before it goes, and made before it is filled.
        let (removals, others): (Vec<Step>, Vec<Step>) = std::mem::take(&mut self.steps)
            .into_iter()
            .partition(|step| step.change.after.is_none());
        let mut failed = Vec::new();
        for step in removals.into_iter().rev().chain(others) {
            match step.take(host)? {
                Ok(()) => self.steps.push(step),
                // A file in it was unticked.
                Err(error)
                    if step.change.after.is_none()
                        && error.kind() == io::ErrorKind::DirectoryNotEmpty => {}
                Err(error) => failed.push(format!("{}: {error}", step.shown)),
            }
        }
        self.steps.sort_by(|a, b| a.change.path.cmp(&b.change.path));
        // With only conflicts left, going ahead means giving up on them.
        let partial = !failed.is_empty() || (!self.conflicts.is_empty() && !self.steps.is_empty());
        host.journal.append(Entry::Restore(Restore { undone, partial, files: Vec::new() }))?;
        Ok(failed)
    }
}

impl Step {
    fn present(&self, host: &Host) -> Option<Blob> {
        state::read(&host.toolbox.workspace.project.join(&self.change.path)).ok()?.1
    }

    fn take(&self, host: &Host) -> Result<io::Result<()>> {
        let (path, wanted) =
            (host.toolbox.workspace.project.join(&self.change.path), self.change.after.as_ref());
        if !state::read(&path).is_ok_and(|(now, _)| now == self.change.before) {
            return Ok(Err(io::Error::other(t!("undo.moved_on"))));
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
        let now = self.present(host);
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

/// Where a file cannot be had exactly, all but its key is far better than nothing. Returns whether that is so.
fn settle_for_masked(host: &Host, state: Option<&mut State>) -> Result<bool> {
    let (Some(State::File { hash, .. }), store) = (state, &host.journal.store) else {
        return Ok(false);
    };
    if store.exact_blob(hash)?.is_some() {
        return Ok(false);
    }
    let Some(stored) = store.blob(hash)? else { return Ok(false) };
    let masked = Blob::new(store.secrets.reveal_bytes(&stored).into_owned());
    host.journal.keep(&masked)?;
    *hash = masked.hash;
    Ok(true)
}

pub fn names<'a>(steps: impl IntoIterator<Item = &'a Step>) -> String {
    text::some_of(steps.into_iter().map(|step| {
        if step.is_folder() {
            Path::new(&step.shown).join("").display().to_string()
        } else {
            step.shown.clone()
        }
    }))
}
