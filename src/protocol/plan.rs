//! The plan that the model keeps while it works. A file format.

use serde::{Deserialize, Serialize};

/// The model's own plan for its task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskPlan {
    pub goal: String,
    pub constraints: Vec<String>,
    pub steps: Vec<PlanStep>,
}

/// One line of a plan's checklist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    pub text: String,
    #[serde(default)]
    pub status: StepStatus,
}

/// How far a step has got. It is read leniently, since a model writes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    #[serde(alias = "doing", alias = "active", alias = "in-progress")]
    InProgress,
    #[serde(alias = "done", alias = "complete")]
    Completed,
    Blocked,
    #[default]
    #[serde(other)]
    Pending,
}

impl TaskPlan {
    /// A line for each step, as in `[x] Write the test`.
    pub fn checklist(&self) -> String {
        let line = |step: &PlanStep| {
            let mark = match step.status {
                StepStatus::Pending => ' ',
                StepStatus::InProgress => '>',
                StepStatus::Completed => 'x',
                StepStatus::Blocked => '!',
            };
            format!("[{mark}] {}", step.text)
        };
        self.steps.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
