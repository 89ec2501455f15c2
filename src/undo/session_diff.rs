//! Each file that the session changed, from before its first change to now.

use std::collections::BTreeMap;

use super::history::History;
use super::renames::{self, Rename};
use super::work::Work;
use crate::protocol::{Change, EntryId, FileDiff, Hash, Result};
use crate::workspace::{diff, state};

/// Past either of these, files are only counted.
const MOST_DIFFS: usize = 300;
const MOST_BYTES: usize = 4 << 20;

/// What `/diff` shows.
#[derive(Default)]
pub struct SessionDiff {
    pub diffs: Vec<FileDiff>,
    /// The net change that each of the diffs shows.
    pub compared: Vec<Change>,
    /// Among those changes.
    pub renames: Vec<Rename>,
    /// The changed files whose diffs are not shown.
    pub others: Vec<String>,
    /// Ignored files, whose contents never are.
    pub ignored: Vec<String>,
    /// Where folders and large files went that were only renamed.
    pub moved: Vec<String>,
    /// The same whenever the changed files are.
    pub state: Hash,
    /// Lines, in all files but the ignored. A renamed file counts only for what changed in it.
    pub added: usize,
    pub removed: usize,
    bytes: usize,
}

impl SessionDiff {
    /// What the turns from this prompt on changed. It is incomplete if the work was interrupted.
    pub fn since(work: &Work, prompt: EntryId) -> Result<Self> {
        let history = History::read(work.log)?;
        let mut first_changes = BTreeMap::new();
        let mut session = Self::default();
        let turns = history.standing.iter().filter(|turn| turn.id >= prompt);
        for batch in turns.flat_map(|turn| &turn.changes) {
            session.moved.extend(batch.moves.iter().map(|moved| work.show(&moved.to)));
            for change in batch.files.iter().filter(|it| it.is_surely_ours()) {
                first_changes.entry(&change.path).or_insert(change);
            }
        }
        for (done, first) in first_changes.values().enumerate() {
            if work.is_interrupted() {
                break;
            }
            work.show_progress("undo.comparing", done, first_changes.len());
            session.add(work, first)?;
        }
        session.renames = renames::find(&Vec::from_iter(&session.compared), &session.diffs);
        let (added, removed) = renames::count_lines(&session.diffs, &session.renames);
        session.added += added;
        session.removed += removed;
        Ok(session)
    }

    pub fn is_empty(&self) -> bool {
        self.diffs.is_empty() && self.ignored.is_empty()
    }

    fn add(&mut self, work: &Work, first: &Change) -> Result<()> {
        let (now, blob) = state::read(&work.whole(&first.path)).unwrap_or_default();
        let is_too_large = blob.is_none() && now.as_ref().is_some_and(|now| now.hash().is_some());
        let net = Change { after: now, ..first.clone() };
        if net.before == net.after || net.is_of_folder() {
            return Ok(());
        }
        let shown = work.show(&net.path);
        if net.ignored {
            self.ignored.push(shown);
            return Ok(());
        }
        self.state = Hash::of(format!("{:?} {shown} {:?}", self.state, net.after));
        let diff = if is_too_large {
            diff::too_large(shown)
        } else {
            let old = work.content(net.before.as_ref())?;
            diff::for_reading(shown, old.as_deref(), blob.map(|blob| blob.bytes).as_deref())
        };
        if self.diffs.len() < MOST_DIFFS && self.bytes < MOST_BYTES {
            self.bytes += diff.hunks.len();
            self.diffs.push(diff);
            self.compared.push(net);
        } else {
            self.added += diff.added;
            self.removed += diff.removed;
            self.others.push(diff.path);
        }
        Ok(())
    }
}
