//! What stops a turn that would otherwise go on: caps on steps, tokens and money, and a model
//! that repeats a failing call.

use std::collections::HashMap;

use crate::config::Settings;
use crate::protocol::{Call, Failure, Hash, Question, Reply, Result, ToolResult};
use crate::runtime::Host;
use crate::text::{self, t};

const STEPS_BEFORE_ASKING: u64 = 200;
const MOST_REPEATS: u32 = 4;

#[derive(Default)]
pub struct Caps {
    steps: u64,
    tokens: u64,
    cost: f64,
    /// How often each call has failed in the same way since a file was last changed.
    failures: HashMap<Hash, u32>,
    repeated: Option<String>,
}

impl Caps {
    /// A cap on cost cannot hold without a price.
    pub fn check(settings: &Settings) -> Result<()> {
        match settings
            .chat
            .iter()
            .chain(&settings.tool)
            .find(|model| model.price.is_none())
            .filter(|_| settings.max_cost.is_some())
        {
            Some(model) => Err(Failure::settings(t!(
                "cap.no_price",
                model = model.name,
                prefix = model.prefix
            ))),
            None => Ok(()),
        }
    }

    pub fn count_step(&mut self) {
        self.steps += 1;
    }

    pub fn spend(&mut self, reply: &Reply, tokens: u64) {
        self.tokens += tokens;
        self.cost += reply.cost.unwrap_or(0.0);
    }

    pub fn count_result(&mut self, call: &Call, result: &ToolResult) {
        if !result.diffs.is_empty() || (result.ok && !result.changed.is_empty()) {
            self.failures.clear();
        } else if !result.ok {
            // Timings and addresses differ from one run to the next.
            let gist = result.output.replace(|c: char| c.is_ascii_digit(), "");
            let count = self
                .failures
                .entry(Hash::of(format!("{} {} {gist}", call.name, call.arguments)))
                .or_default();
            *count += 1;
            if *count >= MOST_REPEATS {
                self.repeated = Some(format!("{} {}", call.name, call.target()));
            }
        }
    }

    /// Why there may be no further step.
    pub async fn reached(&self, host: &Host) -> Option<String> {
        let Settings { max_steps, token_budget, max_cost, .. } = *host.settings.borrow();
        if let Some(call) = &self.repeated {
            return Some(t!("cap.repeats", call = call, count = MOST_REPEATS));
        }
        if token_budget.is_some_and(|budget| self.tokens >= budget) {
            return Some(t!("cap.tokens", tokens = text::count(self.tokens)));
        }
        if max_cost.is_some_and(|cap| self.cost >= cap) {
            return Some(t!("cap.cost", cost = format!("{:.4}", self.cost)));
        }
        let stops = match max_steps {
            Some(cap) => self.steps >= cap,
            None if self.steps.is_multiple_of(STEPS_BEFORE_ASKING) => {
                let question = Question::new(t!("cap.ask", steps = self.steps))
                    .choice('y', t!("choice.go_on"))
                    .choice('n', t!("choice.stop"));
                host.desk.ask(question).await.key != Some('y')
            }
            None => false,
        };
        stops.then(|| t!("cap.steps", steps = self.steps))
    }
}
