//! Working out how to take changes back without taking the user's later work with them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::history::History;
use super::revert::{Reverted, Reverter, same_content};
use super::watch::Undo;
use crate::journal::Log;
use crate::protocol::{Blob, Change, Changes, Entry, EntryId, FileDiff, Restore, Result, State};
use crate::text::{self, t};
use crate::workspace::{diff, state};

/// What an undo will do to one path.
pub struct Step {
    /// From what is there now to what will be.
    pub change: Change,
    /// The whole path.
    path: PathBuf,
    /// The path as the user sees it.
    pub shown: String,
    /// The change was found around a command, so it may be the user's own.
    pub by_command: bool,
    /// Later changes to the file are kept.
    pub merged: bool,
    /// The old content held an API key, which was never stored and is no longer set.
    pub lacks_key: bool,
}

/// What an undo will do, and what it cannot.
#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Changed since in a way that does not merge, and so left alone.
    pub conflicts: Vec<String>,
    /// Changed too, but not kept.
    pub missed: BTreeSet<String>,
}

/// All that happened to one path.
#[derive(Default)]
struct PathHistory<'a> {
    changes: Vec<&'a Change>,
    by_command: bool,
}

impl Plan {
    /// `batches` are oldest first.
    pub fn reverting<'a>(
        undo: &Undo,
        log: &Log,
        batches: impl IntoIterator<Item = &'a Changes>,
    ) -> Result<Self> {
        let mut plan = Self::default();
        let mut by_path: BTreeMap<&Path, PathHistory> = BTreeMap::new();
        for batch in batches {
            plan.missed.extend(batch.missed.iter().cloned());
            for change in &batch.files {
                let history = by_path.entry(&change.path).or_default();
                history.changes.push(change);
                history.by_command |= batch.by_command;
            }
        }
        for (logged, history) in by_path {
            plan.add_path(undo, log, logged, &history)?;
        }
        plan.spare_occupied_folders();
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.conflicts.is_empty() && self.missed.is_empty()
    }

    fn add_path(
        &mut self,
        undo: &Undo,
        log: &Log,
        logged: &Path,
        history: &PathHistory,
    ) -> Result<()> {
        let path = undo.workspace.project.join(logged);
        let shown = undo.workspace.show(&path);
        // Behind a link that took a folder's place there is nothing of ours.
        let found = if state::is_diverted(&path) { Ok((None, None)) } else { state::read(&path) };
        let Ok((now, on_disk)) = found else {
            self.conflicts.push(shown);
            return Ok(());
        };
        let mut reverter = Reverter { log, on_disk, merged: false };
        match reverter.revert_all(now.clone(), &history.changes)? {
            Reverted::Conflict => self.conflicts.push(shown),
            Reverted::To(wanted) if wanted == now => {}
            Reverted::To(mut wanted) => self.steps.push(Step {
                lacks_key: settle_for_masked(log, wanted.as_mut())?,
                change: Change { path: logged.to_owned(), before: now, after: wanted },
                path,
                shown,
                by_command: history.by_command,
                merged: reverter.merged,
            }),
        }
        Ok(())
    }

    /// A folder that holds other files stays, and the preview must not promise otherwise.
    fn spare_occupied_folders(&mut self) {
        let mut going = BTreeSet::new();
        for step in self.steps.iter().rev().filter(|step| step.removes()) {
            let stays = step.is_folder()
                && step.path.read_dir().is_ok_and(|entries| {
                    entries.flatten().any(|entry| !going.contains(&entry.path()))
                });
            if !stays {
                going.insert(step.path.clone());
            }
        }
        self.steps.retain(|step| !step.removes() || going.contains(&step.path));
    }

    /// Takes the steps, and keeps those that succeeded. Returns the others' paths, each with the
    /// reason. `undone` are the prompts whose changes these were, and none for a redo.
    pub fn apply(&mut self, undo: &Undo, log: &Log, undone: Vec<EntryId>) -> Result<Vec<String>> {
        // What is overwritten is stored and logged first, so that a redo has it after a crash too.
        for step in &self.steps {
            if let Some(blob) = step.present() {
                log.keep(&blob)?;
            }
        }
        let files = self.steps.iter().map(|step| step.change.clone()).collect();
        log.append(Entry::Restore(Restore { undone: undone.clone(), partial: true, files }))?;

        // A folder is emptied before it goes, and made before it is filled.
        let (removals, others): (Vec<Step>, Vec<Step>) =
            self.steps.drain(..).partition(Step::removes);
        let mut failed = Vec::new();
        for step in removals.into_iter().rev().chain(others) {
            let wanted = content(log, step.change.after.as_ref())?;
            match step.take(undo, wanted) {
                Ok(()) => self.steps.push(step),
                // A file in it was unticked.
                Err(error)
                    if step.removes() && error.kind() == io::ErrorKind::DirectoryNotEmpty => {}
                Err(error) => failed.push(format!("{}: {error}", step.shown)),
            }
        }
        self.steps.sort_by(|a, b| a.path.cmp(&b.path));
        // With only conflicts left, going ahead means giving up on them.
        let partial = !failed.is_empty() || (!self.conflicts.is_empty() && !self.steps.is_empty());
        log.append(Entry::Restore(Restore { undone, partial, files: Vec::new() }))?;
        Ok(failed)
    }
}

impl Step {
    pub fn removes(&self) -> bool {
        self.change.after.is_none()
    }

    pub fn is_folder(&self) -> bool {
        only_folders(self.change.before.as_ref(), self.change.after.as_ref())
    }

    fn present(&self) -> Option<Blob> {
        let (_, blob) = state::read(&self.path).ok()?;
        blob
    }

    fn take(&self, undo: &Undo, content: Option<Vec<u8>>) -> io::Result<()> {
        if !state::read(&self.path).is_ok_and(|(now, _)| now == self.change.before) {
            return Err(io::Error::other(t!("undo.moved_on")));
        }
        let bytes = content.ok_or_else(|| io::Error::other(t!("undo.content_lost")))?;
        state::put(&undo.writer, &self.path, self.change.after.as_ref(), &bytes)
    }

    pub fn diff(&self, log: &Log) -> Result<FileDiff> {
        let now = self.present().map(|blob| blob.bytes);
        let wanted = content(log, self.change.after.as_ref())?;
        Ok(diff::between(self.shown.clone(), now.as_deref(), wanted.as_deref()))
    }

    /// What it does, for the user.
    pub fn describe(&self) -> String {
        let what = match (&self.change.before, &self.change.after) {
            (_, None) => t!("undo.remove"),
            (None, _) => t!("undo.bring_back"),
            _ if self.merged => t!("undo.merge"),
            (before, after) if same_content(before, after) => t!("undo.restore_mode"),
            (_, Some(State::Link { target })) => t!("undo.restore_link", target = target.display()),
            _ => t!("undo.restore"),
        };
        if self.by_command { t!("undo.during_command", what = what) } else { what }
    }
}

/// Each file that the session changed, from before its first change to now.
pub fn changes_since_start(undo: &Undo, log: &Log) -> Result<Vec<FileDiff>> {
    let history = History::read(log)?;
    let mut first_states = BTreeMap::new();
    for batch in history.standing.iter().flat_map(|turn| &turn.changes) {
        for change in &batch.files {
            let path = undo.workspace.project.join(&change.path);
            first_states.entry(path).or_insert(change.before.as_ref());
        }
    }
    let mut diffs = Vec::new();
    for (path, before) in first_states {
        let (now, blob) = state::read(&path).unwrap_or_default();
        if now.as_ref() != before && !only_folders(before, now.as_ref()) {
            let old = content(log, before)?;
            let new = blob.map(|blob| blob.bytes);
            diffs.push(diff::between(undo.workspace.show(&path), old.as_deref(), new.as_deref()));
        }
    }
    Ok(diffs)
}

fn only_folders(before: Option<&State>, after: Option<&State>) -> bool {
    before.into_iter().chain(after).all(|state| matches!(state, State::Folder { .. }))
}

/// A file's bytes, or `None` if they are lost. Any other state has no bytes.
fn content(log: &Log, state: Option<&State>) -> Result<Option<Vec<u8>>> {
    match state {
        Some(State::File { hash, .. }) => log.store.exact_blob(hash),
        Some(State::Folder { .. } | State::Link { .. }) | None => Ok(Some(Vec::new())),
    }
}

/// Where a file cannot be had exactly, all but its key is far better than nothing. Returns whether
/// the state was changed to that.
fn settle_for_masked(log: &Log, state: Option<&mut State>) -> Result<bool> {
    let Some(State::File { hash, .. }) = state else { return Ok(false) };
    if log.store.exact_blob(hash)?.is_some() {
        return Ok(false);
    }
    let Some(stored) = log.store.blob(hash)? else { return Ok(false) };
    let masked = Blob::new(log.store.secrets.reveal_bytes(&stored).into_owned());
    log.keep(&masked)?;
    *hash = masked.hash;
    Ok(true)
}

/// The first few of these steps' paths, with a slash after each folder.
pub fn names<'a>(steps: impl IntoIterator<Item = &'a Step>) -> String {
    let name = |step: &Step| {
        let slash = if step.is_folder() { "/" } else { "" };
        format!("{}{slash}", step.shown)
    };
    text::some_of(steps.into_iter().map(name))
}
