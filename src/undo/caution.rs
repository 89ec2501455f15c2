//! Undo's first rule: no step takes away what may be the only copy of something.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::step::{Caution, Step};
use crate::protocol::Hash;

/// Puts in doubt each step that takes away a copy of content that is `stuck`. Where the turn
/// `has_loss` of which nothing more is known, any file that a command made or enlarged may hold a
/// copy, whole, packed or converted.
pub fn doubt_copies(steps: &mut [Step], has_loss: bool, stuck: &HashSet<Hash>) {
    if !has_loss && stuck.is_empty() {
        return;
    }
    let coming_back: HashSet<Hash> = steps.iter().filter_map(Step::wanted_hash).cloned().collect();
    for step in steps {
        let Some(hash) = step.present_hash() else { continue };
        let is_copy = stuck.contains(hash) && (step.shrinks || !step.removes());
        let may_be_copy = has_loss && step.by_command && step.shrinks;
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
        step.shrinks && step.present_hash().is_some_and(|hash| staying_away.contains(hash))
    };
    for step in taken.extract_if(.., is_only_copy) {
        left.push(Step { caution: Some(Caution::OnlyCopy), ..step });
    }
}
