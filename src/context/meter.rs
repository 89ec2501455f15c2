//! Counting tokens, money and cache misses.
//!
//! Sizes start as an estimate from the length of the text. The `Meter` corrects them by what the
//! provider counted for the last request.

use std::collections::BTreeMap;

use crate::protocol::{Cause, Record, Reply, Runtime, StepSize, Tariff, Usage};

/// Usage under this share of the estimate is a server's mistake.
const LEAST_PLAUSIBLE: f64 = 0.45;
const MOST_PLAUSIBLE: f64 = 4.0;
/// No provider is sure to keep a prefix for longer.
const SHORTEST_CACHE_MILLIS: i64 = 5 * 60_000;

/// What the requests to one model took in all.
#[derive(Clone, Debug, Default)]
pub struct Spent {
    pub requests: u64,
    pub usage: Usage,
    /// `None` where no request had a price.
    pub cost: Option<f64>,
    pub millis: u64,
}

/// The running totals of a branch's requests.
#[derive(Clone, Default)]
pub struct Meter {
    pub steps: Vec<StepSize>,
    pub by_model: BTreeMap<String, Spent>,
    /// Tokens that pruning kept from being sent, over all requests.
    pub saved: u64,
    /// When the last reply came.
    pub last_time: Option<i64>,
    pub command_millis: u64,
    /// The provider's count over ours.
    ratio: Option<f64>,
    /// How much smaller the working set is than it would be without pruning.
    freed: u64,
    /// The size that the last request would have had without pruning.
    unpruned_size: u64,
    /// Over all requests, the tokens that would then have come from the cache, and the others.
    unpruned_reads: u64,
    unpruned_writes: u64,
    /// Tokens that were written to the cache again because the past changed.
    rewritten: u64,
    /// Why the next request will miss the cache.
    disturbance: Option<Cause>,
}

impl Meter {
    /// An estimate in real tokens.
    pub fn corrected(&self, estimate: u64) -> u64 {
        (estimate as f64 * self.ratio.unwrap_or(1.0)).round() as u64
    }

    /// Real tokens in terms of the estimate.
    pub(super) fn estimated(&self, tokens: u64) -> u64 {
        (tokens as f64 / self.ratio.unwrap_or(1.0)) as u64
    }

    /// Notes that the next request will not extend the last.
    pub(super) fn disturb(&mut self, cause: Cause) {
        if !self.steps.is_empty() {
            self.disturbance = Some(cause);
        }
    }

    /// The sizes are estimates.
    pub(super) fn count_prune(&mut self, freed: i64, rewritten: u64) {
        self.disturb(Cause::Prune);
        self.freed = self.freed.saturating_add_signed(freed);
        self.rewritten += self.corrected(rewritten);
    }

    /// A session without pruning would have had one too, and would be no larger after it.
    pub(super) fn count_checkpoint(&mut self) {
        self.disturb(Cause::Checkpoint);
        self.freed = 0;
        self.unpruned_size = 0;
    }

    pub(super) fn spend(&mut self, reply: &Reply) {
        let spent = self.by_model.entry(reply.model.clone()).or_default();
        spent.requests += 1;
        spent.usage += reply.usage.unwrap_or_default();
        spent.millis += reply.millis;
        if let Some(cost) = reply.cost {
            *spent.cost.get_or_insert(0.0) += cost;
        }
    }

    /// Counts one step. `estimate` is the size of the request that this reply answered.
    pub(super) fn count(&mut self, record: &Record, reply: &Reply, estimate: u64, by: Runtime) {
        // A hosted agent's usage is about a request of its own, and corrects nothing.
        let usage = reply.usage.filter(|usage| {
            by == Runtime::Native && usage.input as f64 >= estimate as f64 * LEAST_PLAUSIBLE
        });
        if let Some(usage) = usage {
            self.ratio = Some((usage.input as f64 / estimate.max(1) as f64).min(MOST_PLAUSIBLE));
        }
        let cached = usage.map_or(0, |usage| usage.cached);
        let miss = self.disturbance.take().or(self.outside_cause(record, reply, usage));
        self.steps.push(StepSize { id: record.id, tokens: self.corrected(estimate), cached, miss });
        self.saved += self.corrected(self.freed);
        let unpruned_size = self.corrected(estimate + self.freed);
        self.unpruned_reads += self.unpruned_size;
        self.unpruned_writes += unpruned_size.saturating_sub(self.unpruned_size);
        self.unpruned_size = unpruned_size;
        self.last_time = Some(record.time);
        if !reply.model.is_empty() {
            self.spend(reply);
        }
    }

    /// Why a request missed the cache although it extended the one before, if it did.
    fn outside_cause(&self, record: &Record, reply: &Reply, usage: Option<Usage>) -> Option<Cause> {
        let last = self.steps.last()?;
        if !reply.model.is_empty() && !self.by_model.contains_key(&reply.model) {
            return Some(Cause::Model);
        }
        if usage?.cached >= last.cached / 2 {
            return None;
        }
        let sent = record.time - reply.millis as i64;
        let was_idle = self.last_time.is_some_and(|time| sent - time > SHORTEST_CACHE_MILLIS);
        Some(if was_idle { Cause::Idle } else { Cause::Provider })
    }

    /// What pruning has saved, in plain input tokens. Without it, both the tokens that were not
    /// sent and those that were rewritten would have been read from the cache.
    pub fn saving(&self, tariff: Tariff) -> f64 {
        self.saved as f64 * tariff.read - self.rewritten as f64 * (tariff.write - tariff.read)
    }

    /// What the requests would have cost without pruning, in plain input tokens.
    pub fn unpruned_bill(&self, tariff: Tariff) -> f64 {
        self.unpruned_reads as f64 * tariff.read + self.unpruned_writes as f64 * tariff.write
    }
}
