//! `update_plan`.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::policy::Access;
use crate::protocol::{Entry, PlanStep, TaskPlan, ToolKind, ToolResult};
use crate::tools::context::{Context, Runner};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::Tool;

/// A call that sets the plan. A goal or constraints that are not given again stay as they were.
#[derive(Deserialize, JsonSchema)]
pub struct UpdatePlan {
    goal: Option<String>,
    #[schemars(with = "Option<Vec<String>>")]
    constraints: Option<Constraints>,
    #[schemars(schema_with = "steps_schema")]
    steps: Vec<PlanStep>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Constraints {
    One(String),
    Many(Vec<String>),
}

/// Stricter than `PlanStep`, which also takes what models write in its place.
fn steps_schema(_: &mut SchemaGenerator) -> Schema {
    let statuses = ["pending", "in_progress", "completed", "blocked"];
    json_schema!({
        "type": "array",
        "items": {
            "type": "object",
            "properties": {
                "text": {"type": "string"},
                "status": {"type": "string", "enum": statuses},
            },
            "required": ["text", "status"],
        },
    })
}

impl Tool for UpdatePlan {
    const NAME: &str = "update_plan";
    const DESCRIPTION: &str = "Keep a plan for a task of several steps. It is shown to the user \
        and survives checkpoints.";
    const KIND: ToolKind = ToolKind::Plan;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let last = context.journal.working_set().ledger.plan.clone();
        let constraints = match self.constraints {
            None => last.constraints,
            Some(Constraints::One(only)) => vec![only],
            Some(Constraints::Many(all)) => all,
        };
        let plan =
            TaskPlan { goal: self.goal.unwrap_or(last.goal), constraints, steps: self.steps };
        Ok(PreparedCall::task(Access::default(), async |runner: Runner, _| {
            runner.context.journal.append(Entry::Plan(plan)).await?;
            Ok(ToolResult::ok("Saved.").into())
        }))
    }
}
