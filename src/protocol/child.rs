//! What a session's log and its front end learn of a subagent, which has a log of its own.

use serde::{Deserialize, Serialize};

use super::reply::Reply;
use super::tool_result::ToolResult;

/// What a subagent leaves in its parent's log, beside its changes and its answer. A file format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum ChildEntry {
    Started(ChildStart),
    /// The result for its call, which a resume uses if the call was never answered.
    Ended {
        result: Box<ToolResult>,
    },
    /// What one of its requests took.
    Spent {
        bill: Reply,
    },
    /// A command of its, which counts in the verdict.
    Ran {
        result: Box<ToolResult>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChildStart {
    /// The call that it answers.
    pub call: String,
    pub agent: String,
    /// The id of its own session.
    pub session: String,
    /// It may change the parent's files.
    pub writes: bool,
    /// The copy that it works in, if it is isolated.
    pub copy: Option<String>,
}
