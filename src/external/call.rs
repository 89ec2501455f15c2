//! What an external agent does, in terms that both protocols share.

use std::path::Path;

use serde_json::Value;

use crate::policy::Touch;
use crate::protocol::FileDiff;

/// One thing that the agent does, or asks to do.
#[derive(Clone, Debug, Default)]
pub struct ExternalCall {
    /// The agent's own id for it.
    pub id: String,
    pub kind: CallKind,
    /// For the log and the user. A command is under `command`, and the first path under `path`.
    pub arguments: Value,
    pub paths: Vec<(Touch, String)>,
    pub diffs: Vec<FileDiff>,
}

/// What an external call does.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum CallKind {
    Read,
    Search,
    Edit,
    /// Deletes or moves a file.
    Delete,
    /// Creates, edits and deletes several files at once.
    Patch,
    Run,
    Fetch,
    WebSearch,
    /// Lets a running command reach a host.
    Network,
    /// Calls a tool of one of the agent's MCP servers.
    McpTool {
        server: String,
        tool: String,
    },
    /// One of the agent's MCP servers asks the user something.
    McpQuestion,
    #[default]
    Other,
}

/// The path relative to the workspace, if it is inside.
pub fn shown_path(path: &str, workspace: &Path) -> String {
    let path = Path::new(path);
    path.strip_prefix(workspace).unwrap_or(path).display().to_string()
}
