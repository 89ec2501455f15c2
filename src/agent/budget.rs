//! What stops a turn that would otherwise go on: caps on steps, tokens and money, and a model
//! that repeats a failing call.

use std::collections::HashMap;

use crate::config::Settings;
use crate::protocol::{Call, Failure, Hash, Result, ToolResult, Usage};
use crate::provider::Client;
use crate::text::{self, t};

/// Where no cap on steps is set, the user is asked after each so many.
const STEPS_BEFORE_ASKING: u64 = 200;
const MOST_REPEATS: u32 = 4;

/// What a turn has spent so far.
#[derive(Default)]
pub struct Budget {
    steps: u64,
    tokens: u64,
    pub cost: f64,
    /// How often each call has failed in the same way since a file was last changed.
    failures: HashMap<Hash, u32>,
    /// The call that has failed too often.
    repeated: Option<String>,
    /// How often the user has been asked whether to go on.
    times_asked: u64,
    /// The step at which the user has said no to that.
    pub stopped_at: Option<u64>,
    /// The cap that a subagent's definition sets.
    pub steps_of_child: Option<u64>,
}

/// Whether a turn may take another step.
pub enum Allowance {
    GoOn,
    /// Only if the user agrees, after this many steps.
    Ask(u64),
    /// With the reason, for the user.
    Stop(String),
}

/// A cap on cost cannot hold without a price.
pub fn check_price(settings: &Settings, client: &Client) -> Result<()> {
    if settings.max_cost.is_some() && client.price(0).is_none() {
        let model = client.model();
        let message = t!("cap.no_price", model = model.name, prefix = model.prefix);
        return Err(Failure::settings(message));
    }
    Ok(())
}

impl Budget {
    pub fn count_step(&mut self) {
        self.steps += 1;
    }

    pub fn spend(&mut self, usage: Usage, cost: Option<f64>) {
        self.tokens = self.tokens.saturating_add(usage.input).saturating_add(usage.output);
        self.cost += cost.unwrap_or(0.0);
    }

    pub fn count_result(&mut self, call: &Call, result: &ToolResult) {
        let changed_files = !result.diffs.is_empty() || (result.ok && !result.changed.is_empty());
        if changed_files {
            self.failures.clear();
        } else if !result.ok {
            // Timings and addresses differ from one run to the next.
            let gist = result.output.replace(|c: char| c.is_ascii_digit(), "");
            let failure = Hash::of(format!("{} {} {gist}", call.name, call.arguments));
            let count = self.failures.entry(failure).or_default();
            *count += 1;
            if *count >= MOST_REPEATS {
                self.repeated = Some(format!("{} {}", call.name, call.summary.target));
            }
        }
    }

    /// It gives each `Ask` once, so that of several subagents only one asks.
    pub fn allowance(&mut self, settings: &Settings) -> Allowance {
        if let Some(call) = &self.repeated {
            return Allowance::Stop(t!("cap.repeats", call = call, count = MOST_REPEATS));
        }
        if settings.token_budget.is_some_and(|budget| self.tokens >= budget) {
            return Allowance::Stop(t!("cap.tokens", tokens = text::count(self.tokens)));
        }
        if settings.max_cost.is_some_and(|cap| self.cost >= cap) {
            return Allowance::Stop(t!("cap.cost", cost = format!("{:.4}", self.cost)));
        }
        if self.steps_of_child.is_some_and(|cap| self.steps >= cap) {
            return Allowance::Stop(t!("cap.child_steps", steps = self.steps));
        }
        match settings.max_steps.or(self.stopped_at) {
            Some(cap) if self.steps >= cap => Allowance::Stop(t!("cap.steps", steps = self.steps)),
            None if self.steps / STEPS_BEFORE_ASKING > self.times_asked => {
                self.times_asked += 1;
                Allowance::Ask(self.steps)
            }
            _ => Allowance::GoOn,
        }
    }
}
