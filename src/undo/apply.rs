//! Carrying a plan out, in an order in which a failure or a crash loses nothing.

use std::fs;
use std::io;

use super::plan::Plan;
use super::step::Step;
use super::work::Work;
use crate::protocol::{
    Blob, Entry, EntryId, GitChange, ITEMS_AN_ENTRY, Move, Restore, Result, State,
};
use crate::sys::disk::SYNCS_ALL_AT_ONCE;
use crate::text::t;
use crate::workspace::write::Writer;
use crate::workspace::{git, state};

/// Steps are logged and taken this many at a time, or fewer if their files are large.
const BATCH_STEPS: usize = 500;
const BATCH_BYTES: usize = 8 << 20;

/// What came of a plan.
#[derive(Default)]
pub struct Applied {
    pub steps: Vec<Step>,
    pub moves: Vec<Move>,
    pub changed_git: bool,
    /// Each with the reason.
    pub failed: Vec<String>,
    /// Not removed, because something else could not be brought back first.
    pub held_back: Vec<Step>,
}

struct Applier<'a> {
    work: &'a Work<'a>,
    /// The prompts whose changes these were, and none for a redo.
    undone: &'a [EntryId],
    writer: Writer,
    total: usize,
    applied: Applied,
}

/// Takes the plan's steps and moves out of it. What comes back does so before anything is removed.
pub fn apply(work: &Work, plan: &mut Plan, undone: &[EntryId]) -> Result<Applied> {
    let steps = std::mem::take(&mut plan.steps);
    let total = steps.len();
    let mut writer = work.undo.writer.clone();
    // For many files, one wait for the disk at the end will do: the store has both versions.
    writer.syncs_each_file = total <= BATCH_STEPS || !SYNCS_ALL_AT_ONCE;
    let mut applier = Applier { work, undone, writer, total, applied: Applied::default() };

    let mut restorations = Vec::new();
    let mut removals = Vec::new();
    let mut over_folders = Vec::new();
    for step in steps {
        if step.removes() {
            removals.push(step);
        } else if matches!(step.change.before, Some(State::Folder { .. })) && !step.is_folder() {
            over_folders.push(step);
        } else {
            restorations.push(step);
        }
    }
    applier.take_all(restorations)?;
    let blocked_moves = applier.move_all(std::mem::take(&mut plan.moves), false)?;
    if !applier.applied.failed.is_empty() {
        applier.applied.held_back.extend(removals.extract_if(.., |step| step.by_command));
    }
    // A folder is emptied before it goes.
    removals.reverse();
    applier.take_all(removals)?;
    applier.take_all(over_folders)?;
    applier.move_all(blocked_moves, true)?;
    applier.writer.sync_all(&work.undo.workspace.root);

    if !applier.applied.failed.is_empty() {
        plan.git.keep_new_stashes();
    }
    if !plan.git.steps.is_empty() && !work.is_interrupted() {
        applier.change_git(&plan.git.steps)?;
    }
    applier.applied.steps.sort_by(|a, b| a.change.path.cmp(&b.change.path));
    Ok(applier.applied)
}

impl Applier<'_> {
    /// Logs what is about to be done, so that a redo has it after a crash too.
    fn log_ahead(&self, restore: Restore) -> Result<()> {
        let restore = Restore { undone: self.undone.to_vec(), partial: true, ..restore };
        self.work.log.append(Entry::Restore(restore))?;
        Ok(())
    }

    fn take_all(&mut self, steps: Vec<Step>) -> Result<()> {
        let mut batch = Vec::new();
        let mut replaced: Vec<Blob> = Vec::new();
        let mut bytes = 0;
        for step in steps {
            if self.work.is_interrupted() {
                return Ok(());
            }
            if let Ok((_, Some(blob))) = state::read(&self.work.whole(&step.change.path)) {
                bytes += blob.bytes.len();
                replaced.push(blob);
            }
            batch.push(step);
            if batch.len() >= BATCH_STEPS || bytes >= BATCH_BYTES {
                self.take_batch(std::mem::take(&mut batch), std::mem::take(&mut replaced))?;
                bytes = 0;
            }
        }
        if batch.is_empty() { Ok(()) } else { self.take_batch(batch, replaced) }
    }

    /// What is `replaced` is safe on disk before the first of these steps is taken.
    fn take_batch(&mut self, batch: Vec<Step>, replaced: Vec<Blob>) -> Result<()> {
        let log = self.work.log;
        log.keep_all(&replaced)?;
        drop(replaced);
        let files = batch.iter().map(|step| step.change.clone()).collect();
        self.log_ahead(Restore { files, ..Restore::default() })?;
        log.store.sync();
        for step in batch {
            self.work.show_progress("undo.restoring", self.applied.steps.len(), self.total);
            let content = self.work.content(step.change.after.as_ref())?;
            match self.take(&step, content) {
                Ok(()) => self.applied.steps.push(step),
                // A file in it has been left.
                Err(error)
                    if step.removes() && error.kind() == io::ErrorKind::DirectoryNotEmpty => {}
                Err(error) => self.applied.failed.push(format!("{}: {error}", step.shown)),
            }
        }
        Ok(())
    }

    fn take(&self, step: &Step, content: Option<Vec<u8>>) -> io::Result<()> {
        let path = self.work.whole(&step.change.path);
        if !state::read(&path).is_ok_and(|(now, _)| now == step.change.before) {
            return Err(io::Error::other(t!("undo.moved_on")));
        }
        let bytes = content.ok_or_else(|| io::Error::other(t!("undo.content_lost")))?;
        state::put(&self.writer, &path, step.change.after.as_ref(), &bytes)
    }

    /// Returns the moves whose way is still taken, unless this is the last try.
    fn move_all(&mut self, moves: Vec<Move>, is_last_try: bool) -> Result<Vec<Move>> {
        let is_free = |way: &Move| self.work.whole(&way.to).symlink_metadata().is_err();
        let (ready, blocked): (Vec<Move>, Vec<Move>) =
            moves.into_iter().partition(|way| is_last_try || is_free(way));
        if ready.is_empty() || self.work.is_interrupted() {
            return Ok(blocked);
        }
        self.log_ahead(Restore { moves: ready.clone(), ..Restore::default() })?;
        for way in ready {
            match self.rename(&way) {
                Ok(()) => self.applied.moves.push(way),
                Err(error) => {
                    self.applied.failed.push(format!("{}: {error}", self.work.show(&way.to)))
                }
            }
        }
        Ok(blocked)
    }

    fn rename(&self, way: &Move) -> io::Result<()> {
        let from = self.work.whole(&way.from);
        let to = self.work.whole(&way.to);
        if state::is_diverted(&from) || state::is_diverted(&to) {
            return Err(io::Error::other(t!("write.diverted")));
        }
        if to.symlink_metadata().is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        if let Some(folder) = to.parent() {
            fs::create_dir_all(folder)?;
        }
        fs::rename(from, to)
    }

    fn change_git(&mut self, steps: &[GitChange]) -> Result<()> {
        for part in steps.chunks(ITEMS_AN_ENTRY) {
            self.log_ahead(Restore { git: part.to_vec(), ..Restore::default() })?;
        }
        match git::apply(&self.work.undo.workspace.project, steps) {
            Ok(()) => self.applied.changed_git = true,
            Err(error) => self.applied.failed.push(format!("git: {error}")),
        }
        Ok(())
    }
}
