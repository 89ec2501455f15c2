//! Entries that shape what the model sees. A file format, like `entry`.

use serde::{Deserialize, Serialize};

use super::EntryId;

/// The new texts are logged, not only the decision, so that a resume sends the same bytes
/// whichever version of elpis reads them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prune {
    pub reason: PruneReason,
    pub replacements: Vec<Replacement>,
    /// Tokens.
    pub freed: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PruneReason {
    Pays,
    CacheExpired,
    Window,
    User,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    pub id: EntryId,
    pub form: Form,
    pub text: String,
    /// One for each call, where the entry is a reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    Whole,
    Excerpt,
    Receipt,
}

/// One message that takes the place of all those before `tail`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub text: String,
    /// The part of the text that a model wrote.
    pub narrative: String,
    pub tail: EntryId,
    /// What writing the narrative took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_by: Option<super::Reply>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskPlan {
    pub goal: String,
    pub constraints: Vec<String>,
    pub steps: Vec<PlanStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    pub text: String,
    #[serde(default)]
    pub status: StepStatus,
}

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
