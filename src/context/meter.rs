//! Counting tokens, money and cache misses.

use std::collections::BTreeMap;

use crate::config::Price;
use crate::protocol::{Cause, Record, Reply, StepSize, Usage};

/// Usage under this share of the estimate is a server's mistake.
const LEAST_PLAUSIBLE: f64 = 0.45;
const MOST_PLAUSIBLE: f64 = 4.0;
/// No provider is sure to keep a prefix for longer.
const SHORTEST_CACHE_MILLIS: i64 = 5 * 60_000;

#[derive(Clone, Debug, Default)]
pub struct Spent {
    pub requests: u64,
    pub usage: Usage,
    pub cost: Option<f64>,
    pub millis: u64,
}

#[derive(Clone, Default)]
pub struct Meter {
    pub steps: Vec<StepSize>,
    pub by_model: BTreeMap<String, Spent>,
    /// Tokens that were not sent, over all requests.
    pub saved: u64,
    pub last_time: Option<i64>,
    pub command_millis: u64,
    /// The provider's count over ours.
    ratio: Option<f64>,
    /// How much smaller the working set is than the whole transcript.
    freed: u64,
    rewritten: u64,
    disturbance: Option<Cause>,
}

impl Meter {
    pub fn corrected(&self, estimate: u64) -> u64 {
        (estimate as f64 * self.ratio.unwrap_or(1.0)).round() as u64
    }

    /// Real tokens in terms of the estimate.
    pub(super) fn estimated(&self, tokens: u64) -> u64 {
        (tokens as f64 / self.ratio.unwrap_or(1.0)) as u64
    }

    pub(super) fn disturb(&mut self, cause: Cause, freed: i64, rewritten: u64) {
        self.disturbance = Some(cause).filter(|_| !self.steps.is_empty());
        self.freed = self.freed.saturating_add_signed(freed);
        self.rewritten += self.corrected(rewritten);
    }

    pub(super) fn spend(&mut self, reply: &Reply) {
        let spent = self.by_model.entry(reply.model.clone()).or_default();
        spent.requests += 1;
        spent.usage += reply.usage.unwrap_or_default();
        spent.millis += reply.millis;
        spent.cost = reply.cost.map(|cost| cost + spent.cost.unwrap_or(0.0)).or(spent.cost);
    }

    /// `estimate` is the size of the request that this reply answered.
    /// A hosted agent's usage is about a request of its own, and corrects nothing.
    pub(super) fn count(&mut self, record: &Record, reply: &Reply, estimate: u64, is_ours: bool) {
        let usage = reply
            .usage
            .filter(|usage| is_ours && usage.input as f64 >= estimate as f64 * LEAST_PLAUSIBLE);
        self.ratio = usage
            .map(|usage| (usage.input as f64 / estimate.max(1) as f64).min(MOST_PLAUSIBLE))
            .or(self.ratio);
        let cached = usage.map_or(0, |usage| usage.cached);
        let fell =
            usage.is_some() && self.steps.last().is_some_and(|last| cached < last.cached / 2);
        let idle = self
            .last_time
            .is_some_and(|last| record.time - reply.millis as i64 - last > SHORTEST_CACHE_MILLIS);
        let new_model = !self.steps.is_empty()
            && !reply.model.is_empty()
            && !self.by_model.contains_key(&reply.model);
        let miss = self
            .disturbance
            .take()
            .or(new_model.then_some(Cause::Model))
            .or(fell.then_some(if idle { Cause::Idle } else { Cause::Provider }));
        self.steps.push(StepSize { id: record.id, tokens: self.corrected(estimate), cached, miss });
        self.saved += self.corrected(self.freed);
        self.last_time = Some(record.time);
        if !reply.model.is_empty() {
            self.spend(reply);
        }
    }

    /// What was not sent would have been read from the cache, and what was rewritten would have been too.
    pub fn money_saved(&self, price: Price) -> f64 {
        (self.saved as f64 * price.cached
            - self.rewritten as f64 * (price.cache_write - price.cached))
            / 1e6
    }
}
