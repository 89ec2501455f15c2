//! Whether to prune now, and from which item on.

use std::collections::HashMap;

use super::cost::{Cache, LEAST_SAVING, best_start};
use super::shorten::{Names, shorten};
use super::stale::{Due, stale};
use crate::context::working_set::WorkingSet;
use crate::protocol::{Form, Prune, PruneReason, Replacement};

/// A request of fewer tokens is never pruned for its cost.
const SMALL_CONTEXT: u64 = 20_000;
/// In mid-turn. A new turn need not wait.
const STEPS_BETWEEN_PRUNES: u64 = 3;
/// A prune leaves outdated text behind only while that is under one part in this many.
const OUTDATED_SHARE: u64 = 10;

/// The prune that lowers the bill, if there is one. It moves the cache's marker to where the prune
/// starts, or to where the next one will.
pub fn plan_for_cost(set: &WorkingSet, cache: &mut Cache) -> Option<Prune> {
    if set.tokens() < SMALL_CONTEXT {
        return None;
    }
    if cache.has_expired(set) {
        let replacements = shorten(set, &stale(set, false), Names::Listed);
        let prune = assemble(set, PruneReason::CacheExpired, replacements);
        return (prune.freed >= LEAST_SAVING as i64).then_some(prune);
    }
    if set.step < set.pruned_at + STEPS_BETWEEN_PRUNES && !set.is_between_turns() {
        return None;
    }
    let mut due = stale(set, false);
    let latest = latest_start(set, &due);

    // A hopeful guess first, since working out the real texts at every step would be slow.
    let guess =
        |due: &Due| if due.form == Form::Receipt { 20 } else { set.items[due.at].tokens / 4 };
    let guessed = due.iter().map(|due| (due.at, guess(due))).collect();
    best_start(set, &guessed, latest, cache)?;

    let sizes = new_sizes(set, &shorten(set, &due, Names::Listed));
    let start = best_start(set, &sizes, latest, cache)?;
    cache.marker = Some(set.items[start.at].id);
    if !start.is_cached {
        return None;
    }
    // The items before that stay, so their names need no listing: the texts are written again.
    due.retain(|due| due.at >= start.at);
    Some(assemble(set, PruneReason::Pays, shorten(set, &due, Names::Listed)))
}

/// All that can go when the request does not fit.
pub fn plan_for_window(set: &WorkingSet, cache: &mut Cache) -> Option<Prune> {
    let replacements = shorten(set, &stale(set, true), Names::Omitted);
    let (first, _) = replacements.last()?;
    cache.marker = set.items[..=*first].iter().rfind(|item| !item.is_result()).map(|item| item.id);
    let prune = assemble(set, PruneReason::Window, replacements);
    (prune.freed > 0).then_some(prune)
}

/// Replaces one item by its receipt, because the user says so.
pub fn drop_item(set: &WorkingSet, at: usize) -> Prune {
    let due = Due { at, form: Form::Receipt, is_outdated: false };
    assemble(set, PruneReason::User, shorten(set, &[due], Names::Omitted))
}

/// Makes the entry. Each replacement comes with the place of its item.
pub fn assemble(set: &WorkingSet, reason: PruneReason, placed: Vec<(usize, Replacement)>) -> Prune {
    let mut freed = 0;
    for (at, size) in new_sizes(set, &placed) {
        freed += set.items[at].tokens as i64 - size as i64;
    }
    let replacements = placed.into_iter().map(|(_, replacement)| replacement).collect();
    Prune { reason, replacements, freed }
}

/// The size of each item that these replacements change, by its place.
fn new_sizes(set: &WorkingSet, placed: &[(usize, Replacement)]) -> HashMap<usize, u64> {
    let mut sizes = HashMap::new();
    for (at, replacement) in placed {
        sizes.insert(*at, set.items[*at].tokens_with(replacement));
        if replacement.folds {
            sizes.extend(set.results_of(*at).map(|result| (result, 0)));
        }
    }
    sizes
}

/// The last place at which a prune may start, so that it takes the outdated text along.
fn latest_start(set: &WorkingSet, due: &[Due]) -> usize {
    let mut left_behind = 0;
    for due in due.iter().rev().filter(|due| due.is_outdated) {
        left_behind += set.meter.corrected(set.items[due.at].tokens);
        if left_behind * OUTDATED_SHARE > set.tokens() {
            return due.at;
        }
    }
    set.items.len()
}
