//! Working out how to take changes back without taking the user's later work with them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::git_plan::GitPlan;
use super::revert::{Reverted, Reverter};
use super::step::{Caution, Step};
use super::work::Work;
use super::{caution, databases};
use crate::policy::folded;
use crate::protocol::{Blob, Change, Changes, Doubt, Hash, Move, Result, State};
use crate::sys::files;
use crate::workspace::stamp::Identity;
use crate::workspace::state;

/// What an undo will do, and what it cannot. The lists of paths are as the user sees them.
#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Renames of what is not covered, from where it is to where it was.
    pub moves: Vec<Move>,
    pub git: GitPlan,
    /// Changed since in a way that does not merge, and so left alone.
    pub conflicts: Vec<String>,
    pub open_databases: Vec<String>,
    /// Changed too, but not kept.
    pub missed: BTreeSet<String>,
    /// Dependencies and build output that changed. By themselves they are nothing to undo.
    pub generated: BTreeSet<String>,
    /// Something that the turn removed or overwrote will not come back.
    has_loss: bool,
    /// What the files in conflict held before the turn.
    stuck_contents: HashSet<Hash>,
}

/// All that happened to one path.
#[derive(Default)]
struct PathHistory<'a> {
    changes: Vec<&'a Change>,
    by_command: bool,
}

impl Plan {
    /// `batches` are oldest first. A plan whose work was interrupted is incomplete.
    pub fn reverting(work: &Work, batches: &[&Changes]) -> Result<Self> {
        let mut by_path: BTreeMap<&Path, PathHistory> = BTreeMap::new();
        for batch in batches {
            for change in &batch.files {
                let history = by_path.entry(&change.path).or_default();
                history.changes.push(change);
                history.by_command |= batch.by_command;
            }
        }
        let mut plan = Self { git: git_plan(work, batches), ..Self::default() };
        plan.add_uncovered(work, batches);
        let total = by_path.len();
        let twins = twins(work, by_path.keys().copied());
        for (done, (logged, history)) in by_path.iter().enumerate() {
            if work.is_interrupted() {
                return Ok(plan);
            }
            work.show_progress("undo.comparing", done, total);
            if twins.contains(logged) {
                plan.add_conflict(work.show(logged), history);
            } else {
                plan.add_path(work, logged, history)?;
            }
        }
        plan.add_moves(work, batches);

        plan.open_databases = databases::leave_open(work, &mut plan.steps);
        let stuck: HashSet<&String> = plan.conflicts.iter().chain(&plan.missed).collect();
        let changed = by_path.into_keys().collect();
        let incomplete = databases::leave_incomplete(work, &mut plan.steps, &changed, &stuck);
        plan.has_loss |= !incomplete.is_empty() || !plan.open_databases.is_empty();
        plan.conflicts.extend(incomplete);
        plan.conflicts.sort();
        plan.conflicts.dedup();
        plan.has_loss |= plan.has_lost_track_of_a_moved_file(batches);
        caution::doubt_copies(work, &mut plan.steps, plan.has_loss, &plan.stuck_contents);
        let workspace = &work.undo.workspace;
        let is_whole = !plan.has_loss && plan.conflicts.is_empty() && plan.missed.is_empty();
        // A stash also holds the work in the rest of the checkout, which is not covered.
        if is_undo(batches) && (!is_whole || workspace.root != workspace.project) {
            plan.git.keep_new_stashes();
        }
        plan.spare_occupied_folders(work);
        Ok(plan)
    }

    /// A plan for the repository alone, which cannot know whether every file came back.
    pub fn only_git(work: &Work, batches: &[&Changes]) -> Self {
        let mut git = git_plan(work, batches);
        git.keep_new_stashes();
        Self { git, ..Self::default() }
    }

    /// There is nothing to do, and nothing to tell.
    pub fn is_empty(&self) -> bool {
        !self.changes_files()
            && self.git.steps.is_empty()
            && self.git.left.is_empty()
            && self.conflicts.is_empty()
            && self.open_databases.is_empty()
            && self.missed.is_empty()
    }

    pub fn changes_files(&self) -> bool {
        !self.steps.is_empty() || !self.moves.is_empty()
    }

    fn add_uncovered(&mut self, work: &Work, batches: &[&Changes]) {
        let workspace = &work.undo.workspace;
        // What the turn itself had made by then is no loss.
        let mut made: HashSet<&Path> = HashSet::new();
        let found = |shown: &String| workspace.root.join(shown).symlink_metadata();
        let mut times_generated: BTreeMap<&String, usize> = BTreeMap::new();
        for batch in batches {
            let was_made_by_turn = |shown: &String| {
                made.contains(workspace.logged(&workspace.root.join(shown)).as_path())
            };
            for shown in batch.lost.iter().filter(|shown| !was_made_by_turn(shown)) {
                self.has_loss = true;
                self.missed.insert(shown.clone());
            }
            for shown in batch.missed.iter().filter(|shown| !was_made_by_turn(shown)) {
                // Format 1 lists what was destroyed here too, and a folder may have lost a file.
                let may_have_lost = |it: Metadata| it.is_dir() && !shown.ends_with(".git");
                self.has_loss |= found(shown).map_or(true, may_have_lost);
                self.missed.insert(shown.clone());
            }
            for shown in &batch.generated {
                *times_generated.entry(shown).or_default() += 1;
            }
            let new = batch.files.iter().filter(|it| it.before.is_none() && !it.is_of_folder());
            made.extend(new.filter(|it| it.doubt.is_none()).map(|it| it.path.as_path()));
        }
        for (shown, times) in times_generated {
            // What is named twice and is gone was most likely made by the turn as well.
            self.has_loss |= times == 1 && found(shown).is_err();
            self.generated.insert(shown.clone());
        }
    }

    /// Whether a file that was moved in has been renamed, packed or removed by a later command.
    fn has_lost_track_of_a_moved_file(&self, batches: &[&Changes]) -> bool {
        let in_doubt = self.steps.iter().filter(|step| step.caution.is_some());
        let staying: HashSet<&Hash> = in_doubt.filter_map(Step::present_hash).collect();
        let changes = batches.iter().flat_map(|batch| &batch.files);
        let moved_in = changes.filter(|change| change.doubt == Some(Doubt::MovedIn));
        moved_in.filter_map(|change| change.after.as_ref()?.hash()).any(|it| !staying.contains(it))
    }

    fn add_path(&mut self, work: &Work, logged: &Path, history: &PathHistory) -> Result<()> {
        let path = work.whole(logged);
        let shown = work.show(logged);
        // Behind a link that took a folder's place there is nothing of ours.
        let found = if state::is_diverted(&path) { Ok((None, None)) } else { state::read(&path) };
        let Ok((now, on_disk)) = found else {
            self.add_conflict(shown, history);
            return Ok(());
        };
        let mut reverter = Reverter { log: work.log, on_disk, merged: false };
        let mut wanted = match reverter.revert_all(now.clone(), &history.changes)? {
            Reverted::To(wanted) if wanted == now => return Ok(()),
            Reverted::To(wanted) => wanted,
            Reverted::Conflict => {
                self.add_conflict(shown, history);
                return Ok(());
            }
        };
        let exact = work.content(wanted.as_ref())?;
        let lacks_key = exact.is_none();
        let Some(content) = exact.map_or_else(|| masked(work, &mut wanted), |it| Ok(Some(it)))?
        else {
            self.has_loss = true;
            self.missed.insert(shown);
            return Ok(());
        };

        let present = reverter.on_disk.as_ref().map(|blob| &blob.bytes[..]);
        let is_final = present.is_none() && now.as_ref().is_some_and(|now| now.hash().is_some());
        let ignored = history.changes.iter().any(|change| change.ignored);
        self.steps.push(Step {
            change: Change { ignored, ..Change::new(logged.to_owned(), now, wanted) },
            shown,
            by_command: history.by_command,
            merged: reverter.merged,
            lacks_key,
            is_database: databases::is_database(&content)
                || present.is_some_and(databases::is_database),
            discards: is_final || present.is_some_and(|now| caution::holds_more(now, &content)),
            is_final,
            caution: history.changes.iter().find_map(|change| match change.doubt? {
                Doubt::MovedIn => Some(Caution::MovedIn),
                Doubt::OtherSession => Some(Caution::OtherSession),
            }),
        });
        Ok(())
    }

    fn add_conflict(&mut self, shown: String, history: &PathHistory) {
        let removed_a_file = |change: &&Change| {
            let is_file = |state: &Option<State>| state.as_ref().and_then(State::hash).is_some();
            is_file(&change.before) && !is_file(&change.after)
        };
        let was_there = history.changes[0].before.is_some();
        self.has_loss |= was_there && history.changes.iter().any(removed_a_file);
        if let Some(State::File { hash, .. }) = &history.changes[0].before {
            self.stuck_contents.insert(hash.clone());
        }
        self.conflicts.push(shown);
    }

    /// Each thing that the turn renamed goes from its last name to its first.
    fn add_moves(&mut self, work: &Work, batches: &[&Changes]) {
        let mut ways_back: Vec<Move> = Vec::new();
        for moved in batches.iter().flat_map(|batch| &batch.moves) {
            match ways_back
                .iter_mut()
                .find(|way| way.inode == moved.inode && way.from == moved.from)
            {
                Some(way) => way.from.clone_from(&moved.to),
                None => ways_back.push(moved.inverse()),
            }
        }
        for way in ways_back {
            let is_at = |logged: &Path| {
                Identity::of(&work.whole(logged)).is_some_and(|found| found.inode == way.inode)
            };
            if is_at(&way.to) {
                continue;
            }
            let will_be_free = work.whole(&way.to).symlink_metadata().is_err()
                || self.steps.iter().any(|step| step.change.path == way.to && step.removes());
            if is_at(&way.from) && will_be_free {
                self.moves.push(way);
            } else {
                self.has_loss = true;
                self.conflicts.push(work.show(&way.from));
            }
        }
    }

    /// A folder that holds other files stays, and the preview must not promise otherwise.
    fn spare_occupied_folders(&mut self, work: &Work) {
        let mut going: HashSet<PathBuf> =
            self.moves.iter().map(|way| work.whole(&way.from)).collect();
        let mut staying = HashSet::new();
        for step in self.steps.iter().rev().filter(|step| step.removes() && step.caution.is_none())
        {
            let path = work.whole(&step.change.path);
            let is_occupied = step.is_folder()
                && path.read_dir().is_ok_and(|entries| {
                    let mut others = entries.flatten().filter(|entry| !state::is_bytecode(entry));
                    others.any(|entry| !going.contains(&entry.path()))
                });
            if is_occupied {
                staying.insert(step.change.path.clone());
            } else {
                going.insert(path);
            }
        }
        self.steps.retain(|step| !staying.contains(&step.change.path));
    }
}

/// Where a file cannot be had exactly, all but its key is far better than nothing. Changes the
/// state to that content, and returns it. `None` if the store has nothing of the file.
fn masked(work: &Work, state: &mut Option<State>) -> Result<Option<Vec<u8>>> {
    let store = &work.log.store;
    let Some(State::File { hash, .. }) = state else { return Ok(None) };
    let Some(stored) = store.blob(hash)? else { return Ok(None) };
    let masked = Blob::new(store.secrets.reveal_bytes(&stored).into_owned());
    work.log.keep(&masked)?;
    *hash = masked.hash;
    Ok(Some(masked.bytes))
}

/// The paths that are two spellings of one file, as a rename of only its letter case leaves them on
/// macOS and Windows. Removing the new name would remove the old one too.
fn twins<'a>(work: &Work, paths: impl Iterator<Item = &'a Path>) -> HashSet<&'a Path> {
    let mut first_spellings: HashMap<PathBuf, &Path> = HashMap::new();
    let mut twins = HashSet::new();
    for path in paths {
        let first = *first_spellings.entry(folded(path)).or_insert(path);
        if first != path
            && let Ok(one) = files::stat(&work.whole(first))
            && files::stat(&work.whole(path)).is_ok_and(|other| other.is_same_file(&one))
        {
            twins.extend([first, path]);
        }
    }
    twins
}

fn git_plan(work: &Work, batches: &[&Changes]) -> GitPlan {
    let changes = batches.iter().flat_map(|batch| &batch.git);
    GitPlan::reverting(&work.undo.workspace.project, changes, is_undo(batches))
}

/// A redo puts commits back, and takes away only what an undo put there.
fn is_undo(batches: &[&Changes]) -> bool {
    batches.iter().any(|batch| batch.by_command)
}
