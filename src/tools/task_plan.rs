//! `update_plan`.

use serde::Deserialize;

use super::{Action, Plan, Toolbox};
use crate::policy::Act;
use crate::protocol::{Entry, PlanStep, TaskPlan};

#[derive(Deserialize)]
pub struct UpdatePlan {
    goal: Option<String>,
    constraints: Option<Constraints>,
    steps: Vec<PlanStep>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Constraints {
    One(String),
    Many(Vec<String>),
}

/// A goal or constraints that are not given again stay as they were.
pub fn prepare(toolbox: &Toolbox, given: UpdatePlan) -> Plan {
    let last = toolbox.journal.set().ledger.plan.clone();
    let constraints = match given.constraints {
        None => last.constraints,
        Some(Constraints::One(only)) => vec![only],
        Some(Constraints::Many(all)) => all,
    };
    let plan = TaskPlan { goal: given.goal.unwrap_or(last.goal), constraints, steps: given.steps };
    Plan::new(Act::default(), Action::Log(Box::new(Entry::Plan(plan))))
}
