//! A call that the agent makes, and its request for permission to make it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::ContentBlock;
use crate::wire::rpc::{Method, or_default};

/// A report of a call. After the first, a report has only the fields that changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCall {
    pub tool_call_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ToolKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ToolStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Vec<ToolContent>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locations: Option<Vec<Location>>,
    /// The arguments, in whatever shape the agent's tool has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_input: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_output: Option<Value>,
}

impl ToolCall {
    /// This report, with what it leaves out taken from an earlier one.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            tool_call_id: self.tool_call_id,
            title: self.title.or(earlier.title),
            kind: self.kind.or(earlier.kind),
            status: self.status.or(earlier.status),
            content: self.content.or(earlier.content),
            locations: self.locations.or(earlier.locations),
            raw_input: self.raw_input.or(earlier.raw_input),
            raw_output: self.raw_output.or(earlier.raw_output),
        }
    }
}

/// What a call does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Think,
    Fetch,
    #[default]
    #[serde(other)]
    Other,
}

/// How far a call has got.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    InProgress,
    Completed,
    Failed,
    #[serde(other)]
    Pending,
}

/// One piece of what a call shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToolContent {
    Content {
        content: ContentBlock,
    },
    Diff(Diff),
    #[serde(other)]
    Unknown,
}

/// A change to a file. The texts are the whole file, or only the part that changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Diff {
    pub path: String,
    /// `None` for a new file.
    pub old_text: Option<String>,
    pub new_text: Option<String>,
}

/// A place in a file that a call is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    pub path: String,
    #[serde(deserialize_with = "or_default")]
    pub line: Option<u64>,
}

/// The agent asks whether a call may run.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestPermission {
    pub session_id: String,
    pub tool_call: ToolCall,
    pub options: Vec<PermissionOption>,
}

impl Method for RequestPermission {
    const NAME: &'static str = "session/request_permission";
    type Response = PermissionResponse;
}

/// One answer that the user can give.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    #[serde(default)]
    pub name: String,
    pub kind: PermissionKind,
}

/// What an option does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PermissionKind {
    AllowOnce,
    AllowAlways,
    RejectOnce,
    RejectAlways,
    #[serde(other)]
    Unknown,
}

/// The response to `RequestPermission`.
#[derive(Debug, Serialize, Deserialize)]
pub struct PermissionResponse {
    pub outcome: PermissionOutcome,
}

/// What the user chose. An outcome that we do not know grants nothing.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum PermissionOutcome {
    Selected {
        option_id: String,
    },
    #[serde(other)]
    Cancelled,
}
