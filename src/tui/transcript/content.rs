//! What a block of the transcript holds, apart from how it looks.

use crate::protocol::{Call, ChildWork, ToolKind, ToolResult, TurnVerdict};
use crate::text;

/// The screen keeps this much of a result. The log has the rest.
const KEPT_OUTPUT: usize = 8000;

/// One piece of the conversation.
pub enum Content {
    Prompt(String),
    /// A paragraph of an answer, in Markdown.
    Prose(String),
    Code {
        language: String,
        text: String,
    },
    Reasoning(String),
    /// A call that has no result yet, with the latest lines of its output.
    Pending {
        call: Box<Call>,
        tail: String,
        /// How far its subagent has got, if it has one.
        child: Option<Box<ChildWork>>,
    },
    Result(Box<ToolResult>),
    /// Reads that went well, one after another.
    Reads(Vec<ToolResult>),
    Verdict(Box<TurnVerdict>),
    Plan(String),
    /// Housekeeping, which is shown quietly.
    Aside(String),
    Notice(String),
    Error(String),
}

impl Content {
    pub fn pending(call: Call) -> Self {
        Self::Pending { call: Box::new(call), tail: String::new(), child: None }
    }

    /// Stands for a command of the user's own, which has no call and so no id.
    pub fn pending_user_command() -> Self {
        Self::pending(Call { name: "users_command".to_owned(), ..Call::default() })
    }

    pub fn result(mut result: ToolResult) -> Self {
        result.output = text::ends(&result.unfolded(), KEPT_OUTPUT).into();
        if result.is_quiet_read() {
            Self::Reads(vec![result])
        } else {
            Self::Result(Box::new(result))
        }
    }

    /// Whether a blank row parts this from what is before it.
    pub fn is_spaced_after(&self, previous: &Self) -> bool {
        match (previous, self) {
            (Self::Notice(_), Self::Notice(_)) => false,
            (Self::Pending { call, .. }, Self::Plan(_)) => call.summary.kind != ToolKind::Plan,
            (Self::Result(result), Self::Plan(_)) => result.kind != ToolKind::Plan,
            _ => !(previous.is_minor() && self.is_minor()),
        }
    }

    /// Whether it takes a row, and changes nothing. Such rows are listed close together.
    fn is_minor(&self) -> bool {
        match self {
            Self::Pending { call, .. } => call.summary.kind.only_reads(),
            Self::Result(result) => result.kind.only_reads(),
            Self::Reads(_) | Self::Aside(_) => true,
            _ => false,
        }
    }

    /// Whether there is more to it than its folded rows.
    pub fn can_open(&self) -> bool {
        matches!(self, Self::Pending { .. } | Self::Result(_) | Self::Reads(_) | Self::Reasoning(_))
    }

    /// Whether the text has `needle`, which is in lower case. Folded text counts too.
    pub fn contains(&self, needle: &str) -> bool {
        let has = |text: &str| text.to_lowercase().contains(needle);
        let is_in = |result: &ToolResult| {
            has(&result.target)
                || has(&result.output)
                || result.diffs.iter().any(|diff| has(&diff.hunks))
        };
        match self {
            Self::Prompt(text)
            | Self::Prose(text)
            | Self::Code { text, .. }
            | Self::Reasoning(text)
            | Self::Plan(text)
            | Self::Aside(text)
            | Self::Notice(text)
            | Self::Error(text) => has(text),
            Self::Pending { call, .. } => has(&call.arguments),
            Self::Result(result) => is_in(result),
            Self::Reads(results) => results.iter().any(is_in),
            Self::Verdict(verdict) => has(&verdict.line()),
        }
    }
}
