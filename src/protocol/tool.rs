//! What code outside `tools/` knows about a call. It knows no tool by name, and no argument.

use super::choices::Mode;

/// How the name of every MCP server's tool starts.
pub const MCP_PREFIX: &str = "mcp__";

/// What a tool does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ToolKind {
    /// Reads one file.
    Read,
    /// Lists one folder.
    List,
    /// Matches a pattern against the text of files.
    Search,
    /// Finds files or code by name or by meaning.
    Find,
    /// Reads the session's own log.
    Recall,
    Plan,
    Create,
    Edit,
    Delete,
    /// Creates, edits and deletes several files at once.
    Patch,
    /// Starts a command.
    Run,
    /// Attends to a command that is running already.
    Job,
    /// Writes a script that will be run later.
    Define,
    /// Reads a page of the web.
    Fetch,
    /// Asks the user a question.
    Ask,
    /// Hands a task to a subagent.
    Delegate,
    #[default]
    Other,
}

impl ToolKind {
    /// Whether it changes nothing, so that several such calls can run side by side.
    pub fn only_reads(self) -> bool {
        matches!(self, Self::Read | Self::List | Self::Search | Self::Find | Self::Recall)
    }

    pub fn edits_files(self) -> bool {
        matches!(self, Self::Create | Self::Edit | Self::Delete | Self::Patch)
    }

    pub fn exists_in(self, mode: Mode) -> bool {
        match self {
            Self::Read | Self::List | Self::Search | Self::Find | Self::Recall => true,
            Self::Plan | Self::Fetch | Self::Ask | Self::Delegate | Self::Other => true,
            Self::Create | Self::Edit | Self::Delete | Self::Patch => mode.writes(),
            Self::Run | Self::Job => mode.runs(),
            Self::Define => mode.writes() && mode.runs(),
        }
    }
}

/// What a call's name and arguments mean. `tools` works it out whenever an entry is logged or
/// loaded, so it is not stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallSummary {
    pub kind: ToolKind,
    /// What the call is about, in a line: its command, query or path.
    pub target: String,
    /// The file or folder that it names, as the model wrote it.
    pub path: Option<String>,
    /// The whole command line that it runs.
    pub command: Option<String>,
    /// The line at which a read starts, if the call says.
    pub first_line: Option<u64>,
    /// The arguments that have a role, by name.
    pub roles: &'static [(&'static str, ArgumentRole)],
}

/// What an argument holds, where that matters to pruning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArgumentRole {
    Path,
    /// Text that the call takes out of a file.
    OldText,
    /// Text that the call puts into a file.
    NewText,
}

impl CallSummary {
    pub fn role_of(&self, argument: &str) -> Option<ArgumentRole> {
        let (_, role) = self.roles.iter().find(|(name, _)| *name == argument)?;
        Some(*role)
    }
}
