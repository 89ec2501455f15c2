//! Whether to prune now, and from which item on.

use std::collections::HashMap;

use super::shorten::{Names, shorten};
use super::stale::{Due, stale};
use crate::context::working_set::WorkingSet;
use crate::protocol::{Form, Prune, PruneReason, Replacement};

/// What a cached token and a newly written one cost, against a plain one.
const CACHE_READ: f64 = 0.1;
const CACHE_WRITE: f64 = 1.25;
/// The fewest and the most requests that a prune is expected to serve.
const SHORTEST_HORIZON: u64 = 25;
const LONGEST_HORIZON: u64 = 40;
const STEPS_BETWEEN_PRUNES: u64 = 4;
/// In tokens. When the window is full, any saving will do.
const LEAST_SAVING: i64 = 1000;

/// The prune to make before the next request, if one is due.
pub fn plan(set: &WorkingSet, reason: PruneReason) -> Option<Prune> {
    let is_pressed = reason == PruneReason::Window;
    let replacements = match reason {
        PruneReason::Pays => those_that_pay(set)?,
        PruneReason::Window => shorten(set, &stale(set, is_pressed), Names::Omitted),
        PruneReason::CacheExpired | PruneReason::User => {
            shorten(set, &stale(set, is_pressed), Names::Listed)
        }
    };
    let prune = assemble(set, reason, replacements);
    let least_saving = if is_pressed { 1 } else { LEAST_SAVING };
    (prune.freed >= least_saving).then_some(prune)
}

/// Replaces one item by its receipt, because the user says so.
pub fn drop_item(set: &WorkingSet, at: usize) -> Prune {
    let replacements = shorten(set, &[Due { at, form: Form::Receipt }], Names::Omitted);
    assemble(set, PruneReason::User, replacements)
}

/// Makes the entry. Each replacement comes with the place of its item.
pub fn assemble(set: &WorkingSet, reason: PruneReason, placed: Vec<(usize, Replacement)>) -> Prune {
    let mut prune = Prune { reason, replacements: Vec::new(), freed: 0 };
    for (at, replacement) in placed {
        let item = &set.items[at];
        prune.freed += item.tokens as i64 - item.tokens_with(&replacement) as i64;
        prune.replacements.push(replacement);
    }
    prune
}

/// The replacements that earn their rewrite of the cache.
fn those_that_pay(set: &WorkingSet) -> Option<Vec<(usize, Replacement)>> {
    if set.step < set.pruned_at + STEPS_BETWEEN_PRUNES {
        return None;
    }
    let mut due = stale(set, false);

    // A guess first, since working out the real texts at every step would be slow.
    let guessed_sizes = due.iter().map(|due| (due.at, set.items[due.at].tokens / 8)).collect();
    worthwhile_from(set, &guessed_sizes)?;

    let mut sizes = HashMap::new();
    for (at, replacement) in shorten(set, &due, Names::Listed) {
        sizes.insert(at, set.items[at].tokens_with(&replacement));
    }
    let first = worthwhile_from(set, &sizes)?;
    // The items before that stay, so their names need no listing: the texts are written again.
    due.retain(|due| due.at >= first);
    Some(shorten(set, &due, Names::Listed))
}

/// The first item of the run whose saving most outweighs rewriting the cache from there on.
/// `sizes` has the new size of each item that is due.
fn worthwhile_from(set: &WorkingSet, sizes: &HashMap<usize, u64>) -> Option<usize> {
    // A session that has gone on for long is likely to go on for long.
    let requests_to_come = set.step.clamp(SHORTEST_HORIZON, LONGEST_HORIZON) as f64;
    let mut gain = 0.0;
    let mut best_gain = 0.0;
    let mut best_start = None;
    for (at, item) in set.items.iter().enumerate().rev() {
        // The latest step is not in the cache yet.
        if item.step >= set.step {
            continue;
        }
        let size = sizes.get(&at).copied().unwrap_or(item.tokens);
        let saving = CACHE_READ * requests_to_come * item.tokens.saturating_sub(size) as f64;
        let rewrite = (CACHE_WRITE - CACHE_READ) * size as f64;
        gain += saving - rewrite;
        if sizes.contains_key(&at) && gain > best_gain {
            best_gain = gain;
            best_start = Some(at);
        }
    }
    best_start
}
