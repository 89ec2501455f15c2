//! Less than a turn's changes, those of one command or of one file: as diffs, and taken back.

use std::path::PathBuf;

use super::history::History;
use super::plan::Plan;
use super::proposal::Proposal;
use super::renames;
use super::work::Work;
use crate::protocol::{Change, Changes, EntryId, FileDiff, Result};
use crate::workspace::{diff, state};

/// A command's changes as the user reviews them.
pub struct CommandDiff {
    /// A renamed file has one, of what changed in it.
    pub diffs: Vec<FileDiff>,
    /// Their diffs look like those of files that were emptied.
    pub deleted: Vec<String>,
}

impl CommandDiff {
    pub fn of(work: &Work, changes: &[&Change]) -> Result<Self> {
        let diffs = diffs_of(work, changes.iter().copied())?;
        let renames = renames::find(changes, &diffs);
        let mut deleted = Vec::new();
        for (at, change) in changes.iter().enumerate() {
            if change.after.is_none() && renames.iter().all(|rename| rename.from != at) {
                deleted.push(diffs[at].path.clone());
            }
        }
        Ok(Self { diffs: renames::folded(diffs, renames), deleted })
    }
}

/// From what each file was before the command to what it is now.
pub fn diffs_of<'a>(
    work: &Work,
    changes: impl IntoIterator<Item = &'a Change>,
) -> Result<Vec<FileDiff>> {
    let mut diffs = Vec::new();
    for change in changes {
        let shown = work.show(&change.path);
        let (now, blob) = state::read(&work.whole(&change.path)).unwrap_or_default();
        if blob.is_none() && now.is_some_and(|now| now.hash().is_some()) {
            diffs.push(diff::too_large(shown));
            continue;
        }
        let old = work.content(change.before.as_ref())?;
        diffs.push(diff::for_reading(
            shown,
            old.as_deref(),
            blob.map(|blob| blob.bytes).as_deref(),
        ));
    }
    Ok(diffs)
}

/// Takes back all that the latest command did, in git too, so that a redo can bring it back.
/// Returns whether nothing had to be left.
pub fn revert_command(work: &Work, changes: &Changes) -> Result<bool> {
    revert(work, changes, changes.clone().into_parts().count())
}

/// Like `revert_command`, for only these of its files.
pub fn revert_files(work: &Work, changes: &Changes, paths: &[PathBuf]) -> Result<bool> {
    let mut files = changes.files.clone();
    files.retain(|change| concerns(change, paths));
    let lost = changes.lost.clone();
    revert(work, &Changes { files, lost, by_command: true, ..Changes::default() }, 0)
}

/// Takes back what the turns from this prompt on did to these files. The turns still stand.
pub fn propose_files(
    work: &Work,
    first_prompt: EntryId,
    paths: &[PathBuf],
    title: String,
) -> Result<Proposal> {
    let mut turns = History::read(work.log)?.standing;
    turns.retain(|turn| turn.id >= first_prompt);
    let mut batches = Vec::new();
    for batch in turns.iter().flat_map(|turn| &turn.changes) {
        let mut files = batch.files.clone();
        files.retain(|change| concerns(change, paths));
        batches.push(Changes { files, by_command: batch.by_command, ..Changes::default() });
    }
    let plan = Plan::reverting(work, &Vec::from_iter(&batches))?;
    let latest = turns.last().map_or(first_prompt, |turn| turn.id);
    let mut proposal = Proposal::new(work, plan, title, vec![latest], false)?;
    proposal.last_batches = Some(0);
    Ok(proposal)
}

/// Whether the change is to one of the paths, or removed a folder that held one.
fn concerns(change: &Change, paths: &[PathBuf]) -> bool {
    let held_one = change.after.is_none() && paths.iter().any(|it| it.starts_with(&change.path));
    paths.contains(&change.path) || held_one
}

/// `batches` is how many of the turn's last entries no longer stand afterwards.
fn revert(work: &Work, changes: &Changes, batches: usize) -> Result<bool> {
    let Some(turn) = History::read(work.log)?.standing.pop() else { return Ok(false) };
    let plan = Plan::reverting(work, &[changes])?;
    let is_whole = plan.conflicts.is_empty()
        && plan.open_databases.is_empty()
        && plan.missed.is_empty()
        && plan.git.left.is_empty()
        && plan.steps.iter().all(|step| step.caution.is_none());
    let mut proposal = Proposal::new(work, plan, String::new(), vec![turn.id], true)?;
    proposal.last_batches = Some(batches);
    proposal.is_of_open_call = true;
    let rows = &proposal.preview.rows;
    let ticked: Vec<usize> = (0..rows.len()).filter(|at| rows[*at].ticked == Some(true)).collect();
    proposal.carry_out(work, &ticked)?;
    Ok(is_whole)
}
