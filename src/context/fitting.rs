//! What to do before a request so that it fits: a prune if one is due, a checkpoint if that is
//! not enough, and last a squeeze. Each is tried once, so this cannot loop.

use super::checkpoint::{self, Draft, TooLarge};
use super::prune::{self, Cache};
use super::squeeze::squeeze;
use super::working_set::WorkingSet;
use crate::protocol::{EntryId, Prune};

/// The tokens of a window that a request may take. The rest is for the answer.
pub fn room(window: u64, max_output: Option<u64>) -> u64 {
    let usual_answer = (window / 8).min(32_000);
    let answer = max_output.unwrap_or(usual_answer).min(window / 2);
    let margin = window / 25;
    window - answer - margin
}

/// Something to log that makes the request smaller.
pub enum Fit {
    Prune(Prune),
    Checkpoint(Draft),
}

/// The fitting of one request into its room.
pub struct Fitting {
    room: u64,
    may_prune: bool,
    cache: Cache,
    /// The most messages that stay after a checkpoint.
    tail_messages: Option<u64>,
    untried: std::array::IntoIter<Remedy, 3>,
    /// Whether the request has been too large at any point.
    was_full: bool,
}

enum Remedy {
    Prune,
    Checkpoint,
    Squeeze,
}

impl Fitting {
    pub fn new(room: u64, may_prune: bool, cache: Cache, tail_messages: Option<u64>) -> Self {
        let untried = [Remedy::Prune, Remedy::Checkpoint, Remedy::Squeeze].into_iter();
        Self { room, may_prune, cache, tail_messages, untried, was_full: false }
    }

    /// The caller logs what it is given, and asks again until there is nothing more.
    pub fn next(&mut self, set: &WorkingSet) -> Result<Option<Fit>, TooLarge> {
        self.was_full |= set.tokens() > self.room;
        while let Some(remedy) = self.untried.next() {
            let fit = match remedy {
                Remedy::Prune => self.prune(set).map(Fit::Prune),
                Remedy::Checkpoint => self.checkpoint(set)?.map(Fit::Checkpoint),
                Remedy::Squeeze => self.squeeze(set)?.map(Fit::Prune),
            };
            if fit.is_some() {
                return Ok(fit);
            }
        }
        Ok(None)
    }

    /// The item before which the request is to have its marker for the settled history.
    pub fn marker(&self) -> Option<EntryId> {
        self.cache.marker
    }

    fn prune(&mut self, set: &WorkingSet) -> Option<Prune> {
        if !self.may_prune {
            None
        } else if self.was_full {
            prune::plan_for_window(set, &mut self.cache)
        } else {
            prune::plan_for_cost(set, &mut self.cache)
        }
    }

    fn checkpoint(&self, set: &WorkingSet) -> Result<Option<Draft>, TooLarge> {
        // Stopping just under the limit would break the cache again at the next step.
        if self.was_full && set.tokens() > self.room * 3 / 4 {
            return checkpoint::draft(set, self.room, self.tail_messages);
        }
        Ok(None)
    }

    fn squeeze(&self, set: &WorkingSet) -> Result<Option<Prune>, TooLarge> {
        let tokens = set.tokens();
        if tokens <= self.room {
            return Ok(None);
        }
        let squeezed = squeeze(set, self.room);
        let freed = set.meter.corrected(squeezed.freed.max(0) as u64);
        if tokens.saturating_sub(freed) > self.room {
            return Err(TooLarge::of(set));
        }
        Ok(Some(squeezed))
    }
}
