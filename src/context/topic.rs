//! What an item is about, for the user. Its label says the same for the model.

use crate::protocol::{ToolResult, verb};
use crate::text::{self, t};

/// It is put into words only when it is shown, since the language can change.
#[derive(Clone, Debug, PartialEq)]
pub enum Topic {
    /// The label will do.
    AsLabelled,
    /// A prompt that stands for this slash command.
    Command(String),
    /// A reply that only calls these tools.
    Calls(Vec<String>),
    Result {
        tool: String,
        target: String,
        went_well: bool,
    },
    Memories,
}

impl Topic {
    pub(super) fn of(result: &ToolResult) -> Self {
        let target = result.target.clone();
        Self::Result { tool: result.tool.clone(), target, went_well: result.went_well() }
    }

    /// In a line, and in the user's language.
    pub fn line(&self, label: &str) -> String {
        match self {
            Self::AsLabelled => label.to_owned(),
            Self::Command(typed) => text::one_line(typed, 200),
            Self::Calls(tools) => text::listed(tools.iter().map(|tool| verb(tool))),
            Self::Result { tool, target, went_well } => {
                let mark = if *went_well { "✓" } else { "✗" };
                format!("{mark} {} {target}", verb(tool)).trim_end().to_owned()
            }
            Self::Memories => t!("context.memories"),
        }
    }
}
