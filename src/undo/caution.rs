//! Undo's first rule: no step takes away what may be the only copy of something.

use std::collections::HashSet;

use super::step::{Caution, Step};
use crate::protocol::Hash;

/// For a turn that destroyed something which cannot come back. A file that a command made or
/// enlarged may hold a copy of that, whole, packed or converted, so its step is put in doubt.
pub fn doubt_what_commands_added(steps: &mut [Step]) {
    let coming_back: HashSet<Hash> = steps.iter().filter_map(Step::wanted_hash).cloned().collect();
    for step in steps {
        let is_unique = step.present_hash().is_some_and(|hash| !coming_back.contains(hash));
        if step.by_command && step.shrinks && is_unique {
            step.caution.get_or_insert(Caution::OnlyCopy);
        }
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
