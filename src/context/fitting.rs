//! What to do before a request so that it fits: a prune if one is due, a checkpoint if that is
//! not enough, and last a squeeze. Each is tried once, so this cannot loop.

use super::checkpoint::{self, Draft, TooLarge};
use super::{WorkingSet, prune};
use crate::protocol::{Prune, PruneReason};

pub enum Fit {
    Prune(Prune),
    Checkpoint(Draft),
}

pub struct Fitting {
    room: u64,
    may_prune: bool,
    cache_has_expired: bool,
    tail_messages: Option<u64>,
    tried: u8,
    was_full: bool,
}

impl Fitting {
    pub fn new(
        room: u64,
        may_prune: bool,
        cache_has_expired: bool,
        tail_messages: Option<u64>,
    ) -> Self {
        Self { room, may_prune, cache_has_expired, tail_messages, tried: 0, was_full: false }
    }

    /// The caller logs what it is given, and asks again until there is nothing more.
    pub fn next(&mut self, set: &WorkingSet) -> Result<Option<Fit>, TooLarge> {
        let (tokens, room) = (set.tokens(), self.room);
        self.was_full |= tokens > room;
        loop {
            self.tried += 1;
            let fit = match self.tried {
                1 if self.may_prune => prune::plan(set, self.reason()).map(Fit::Prune),
                // Stopping just under the limit would break the cache again at the next step.
                2 if self.was_full && tokens > room * 3 / 4 => {
                    checkpoint::draft(set, room, self.tail_messages)?.map(Fit::Checkpoint)
                }
                3 if tokens > room => {
                    let squeezed = super::squeeze::squeeze(set, room);
                    if tokens.saturating_sub(set.meter.corrected(squeezed.freed.max(0) as u64))
                        > room
                    {
                        return Err(checkpoint::too_large(set));
                    }
                    Some(Fit::Prune(squeezed))
                }
                1..=3 => None,
                _ => return Ok(None),
            };
            if fit.is_some() {
                return Ok(fit);
            }
        }
    }

    fn reason(&self) -> PruneReason {
        match (self.was_full, self.cache_has_expired) {
            (true, _) => PruneReason::Window,
            (_, true) => PruneReason::CacheExpired,
            _ => PruneReason::Pays,
        }
    }
}
