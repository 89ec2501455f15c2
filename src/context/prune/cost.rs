//! Whether a prune pays, and from which step on.
//!
//! A prune has all that follows its start written to the cache again, and in return each later
//! request reads less. Nobody knows how many will follow, so a prune must pass two tests: it pays
//! over a usual number of them, and the session can afford it even if none follows.

use std::collections::HashMap;

use crate::context::item::Item;
use crate::context::working_set::WorkingSet;
use crate::protocol::{CacheEntries, EntryId, Tariff};

/// The requests that a prune is expected to serve.
const HORIZON: f64 = 30.0;
/// The most that pruning may ever be behind, as a share of the input bill without it.
const RISK: f64 = 0.05;
/// In tokens.
pub const LEAST_SAVING: u64 = 1000;

/// The provider's cache, just before a request.
#[derive(Clone, Copy)]
pub struct Cache {
    pub tariff: Tariff,
    /// Milliseconds since 1970.
    pub now: i64,
    /// The item before which the last request had its marker for the settled history.
    pub marker: Option<EntryId>,
}

impl Cache {
    pub fn has_expired(&self, set: &WorkingSet) -> bool {
        set.meter.last_time.is_some_and(|last| !self.outlives(last))
    }

    fn outlives(&self, last_use: i64) -> bool {
        self.now - last_use < self.tariff.lifetime.as_millis() as i64
    }

    /// Whether the provider has an entry for all that stands before this item.
    fn ends_before(&self, item: &Item) -> bool {
        match self.tariff.entries {
            CacheEntries::Everywhere => true,
            CacheEntries::AtMarkers => {
                self.marker == Some(item.id) || item.cached_at.is_some_and(|at| self.outlives(at))
            }
        }
    }
}

/// A step from which a prune would pay.
pub struct Start {
    /// The place of the step's first item.
    pub at: usize,
    gain: f64,
    /// If it is not, the prune has to wait until a request has put a marker there.
    pub is_cached: bool,
}

/// The best step to start at, which is no later than the item at `latest`. `sizes` has the new
/// size of each item that is due.
pub fn best_start(
    set: &WorkingSet,
    sizes: &HashMap<usize, u64>,
    latest: usize,
    cache: &Cache,
) -> Option<Start> {
    let Tariff { read, write, output, .. } = cache.tariff;
    let affordable = RISK * set.meter.unpruned_bill(cache.tariff) + set.meter.saving(cache.tariff);
    let mut kept = 0;
    let mut freed = 0;
    let mut reasoning = 0;
    let mut starts = Vec::new();
    for (at, item) in set.items.iter().enumerate().rev() {
        if item.turn == set.turn {
            reasoning += item.reasoning_tokens;
        }
        // The latest step is not in the cache yet.
        if item.step >= set.step {
            continue;
        }
        let size = sizes.get(&at).map_or(item.tokens, |size| item.tokens.min(*size));
        kept += size;
        freed += item.tokens - size;
        if at > latest || item.is_result() || freed < LEAST_SAVING {
            continue;
        }
        let rewrite = (write - read) * set.meter.corrected(kept) as f64;
        let each_request = read * set.meter.corrected(freed) as f64;
        // The model may have to think again what it thought earlier in this turn.
        let gain = HORIZON * each_request - rewrite - output * reasoning as f64;
        if gain > 0.0 && rewrite - each_request <= affordable {
            starts.push(Start { at, gain, is_cached: cache.ends_before(item) });
        }
    }
    // Waiting for a marker is worth it only for a clearly better start.
    let worth = |start: &Start| if start.is_cached { start.gain } else { start.gain * 0.8 };
    starts.into_iter().max_by(|a, b| worth(a).total_cmp(&worth(b)))
}
