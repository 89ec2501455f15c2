//! Undo's first rule: no step takes away what may be the only copy of something.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use super::step::{Caution, Step};
use super::work::Work;
use crate::protocol::Hash;
use crate::workspace::git;

/// Whether `present` may hold data that `wanted` lacks. It does not if it has only lost lines, or
/// has the very same length, as after a rename of a word.
pub fn holds_more(present: &[u8], wanted: &[u8]) -> bool {
    if present.len() >= wanted.len() {
        return present.len() > wanted.len();
    }
    let known: HashSet<&[u8]> = wanted.split_inclusive(|byte| *byte == b'\n').collect();
    present.split_inclusive(|byte| *byte == b'\n').any(|line| !known.contains(line))
}

/// Puts in doubt each step that takes away a copy of content that is `stuck`. Where the turn
/// `has_loss` of which nothing more is known, any file that a command wrote may hold a copy, whole,
/// packed or converted, unless it is just as git has it.
pub fn doubt_copies(work: &Work, steps: &mut [Step], has_loss: bool, stuck: &HashSet<Hash>) {
    if !has_loss && stuck.is_empty() {
        return;
    }
    let coming_back: HashSet<Hash> = steps.iter().filter_map(Step::wanted_hash).cloned().collect();
    let workspace = &work.undo.workspace;
    let has_git = has_loss && workspace.project.join(".git").exists();
    let index = if has_git { git::index(&workspace.root) } else { HashMap::new() };
    let is_as_in_git = |step: &Step| {
        let path = work.whole(&step.change.path);
        let holds = |object: &String| fs::read(&path).is_ok_and(|bytes| git::holds(object, &bytes));
        !step.removes() && !step.is_final && index.get(&path).is_some_and(holds)
    };
    for step in steps {
        let Some(hash) = step.present_hash() else { continue };
        let is_copy = stuck.contains(hash) && (step.discards || !step.removes());
        let may_be_copy = has_loss && step.by_command && step.discards && !is_as_in_git(step);
        if (is_copy || may_be_copy) && !coming_back.contains(hash) {
            step.caution.get_or_insert(Caution::OnlyCopy);
        }
    }
}

/// Adds to the steps that are `left` those inside a folder that cannot come back, since the file
/// in its place stays.
pub fn leave_blocked(taken: &mut Vec<Step>, left: &mut Vec<Step>) {
    let mut blocked: HashMap<PathBuf, Option<Caution>> = HashMap::new();
    for step in left.iter().filter(|step| !step.is_folder()) {
        blocked.insert(step.change.path.clone(), step.caution);
    }
    let caution_above = |step: &Step| step.change.path.ancestors().find_map(|it| blocked.get(it));
    for step in taken.extract_if(.., |step| !step.removes() && caution_above(step).is_some()) {
        left.push(Step { caution: caution_above(&step).copied().flatten(), ..step });
    }
}

/// Adds to the steps that are `left` each one that would take away content which only those would
/// have brought back, as when one end of a rename is unticked.
pub fn leave_other_ends(taken: &mut Vec<Step>, left: &mut Vec<Step>) {
    let coming_back: HashSet<&Hash> = taken.iter().filter_map(Step::wanted_hash).collect();
    let mut staying_away: HashSet<Hash> = HashSet::new();
    for hash in left.iter().filter_map(Step::wanted_hash) {
        if !coming_back.contains(hash) {
            staying_away.insert(hash.clone());
        }
    }
    let is_only_copy = |step: &mut Step| {
        step.discards && step.present_hash().is_some_and(|hash| staying_away.contains(hash))
    };
    for step in taken.extract_if(.., is_only_copy) {
        left.push(Step { caution: Some(Caution::OnlyCopy), ..step });
    }
}
