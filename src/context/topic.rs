//! What an item is about, for the user. Its label says the same for the model.

use crate::protocol::{Call, Mode, ToolResult, Word, verb};
use crate::text::{self, i18n, t};

/// It is put into words only when it is shown, since the language can change.
#[derive(Clone, Debug, PartialEq)]
pub enum Topic {
    /// The label will do.
    AsLabelled,
    /// A prompt that stands for this slash command.
    Command(String),
    /// A reply that only makes calls, each with its tool and its target.
    Calls(Vec<(String, String)>),
    Result {
        tool: String,
        target: String,
        went_well: bool,
    },
    Memories,
    /// The instructions in this file.
    Instructions(String),
    /// The note that tells the model of this mode.
    Mode(Mode),
    /// Any other words of elpis's for the model, which are in English.
    Note,
}

impl Topic {
    pub(super) fn of(result: &ToolResult) -> Self {
        let target = result.target.clone();
        Self::Result { tool: result.tool.clone(), target, went_well: result.went_well() }
    }

    pub(super) fn of_calls(calls: &[Call]) -> Self {
        let named = |call: &Call| (call.name.clone(), call.summary.target.clone());
        Self::Calls(calls.iter().map(named).collect())
    }

    /// In a line, and in the user's language.
    pub fn line(&self, label: &str) -> String {
        match self {
            Self::AsLabelled => label.to_owned(),
            Self::Command(typed) => text::one_line(typed, 200),
            Self::Calls(calls) => {
                text::listed(calls.iter().map(|(tool, target)| deed(tool, target)))
            }
            Self::Result { tool, target, went_well } => {
                let mark = if *went_well { "✓" } else { "✗" };
                format!("{mark} {}", deed(tool, target))
            }
            Self::Memories => t!("context.memories"),
            Self::Instructions(path) => t!("context.instructions", path = path),
            Self::Mode(mode) => {
                t!("context.mode", mode = t!(&format!("mode.name_{}", mode.word())))
            }
            Self::Note if i18n::language() == "en" => label.to_owned(),
            Self::Note => t!("context.note"),
        }
    }
}

fn deed(tool: &str, target: &str) -> String {
    format!("{} {}", verb(tool), text::one_line(target, 200)).trim_end().to_owned()
}
