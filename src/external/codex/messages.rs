//! The messages of Codex's app-server, as far as elpis uses them. Unknown fields are ignored.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::acp::{ContentBlock, Empty, Implementation};
use crate::wire::rpc::{Method, or_default};

// What elpis sends, and the responses.

/// The first request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub client_info: Implementation,
}

impl Method for Initialize {
    const NAME: &'static str = "initialize";
    type Response = IgnoredAny;
}

/// Ends the greeting.
#[derive(Serialize)]
pub struct Initialized {}

impl Method for Initialized {
    const NAME: &'static str = "initialized";
    type Response = ();
}

/// Asks who is logged in.
#[derive(Serialize)]
pub struct ReadAccount {}

impl Method for ReadAccount {
    const NAME: &'static str = "account/read";
    type Response = Account;
}

/// The response to `ReadAccount`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Account {
    pub requires_openai_auth: bool,
    pub account: Option<IgnoredAny>,
}

/// Starts a conversation.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StartThread {
    pub cwd: String,
    /// `None` leaves it to Codex's own settings.
    pub model: Option<String>,
    pub sandbox: &'static str,
    pub approval_policy: &'static str,
    pub approvals_reviewer: &'static str,
    /// Overrides of Codex's settings, by their dotted keys.
    pub config: Value,
}

impl Method for StartThread {
    const NAME: &'static str = "thread/start";
    type Response = ThreadOpened;
}

/// Continues a conversation.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResumeThread {
    pub thread_id: String,
    #[serde(flatten)]
    pub setup: StartThread,
}

impl Method for ResumeThread {
    const NAME: &'static str = "thread/resume";
    type Response = ThreadOpened;
}

/// The response to both ways of opening a thread.
#[derive(Deserialize)]
pub struct ThreadOpened {
    pub thread: Identified,
}

/// A thread or a turn, of which only the id matters.
#[derive(Deserialize)]
pub struct Identified {
    pub id: String,
}

/// Starts a turn. The response comes at once, and the turn's end is a notification.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StartTurn {
    pub thread_id: String,
    pub input: Vec<ContentBlock>,
}

impl Method for StartTurn {
    const NAME: &'static str = "turn/start";
    type Response = TurnStarted;
}

/// The response to `StartTurn`.
#[derive(Deserialize)]
pub struct TurnStarted {
    pub turn: Identified,
}

/// Interrupts a turn.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InterruptTurn {
    pub thread_id: String,
    pub turn_id: String,
}

impl Method for InterruptTurn {
    const NAME: &'static str = "turn/interrupt";
    type Response = IgnoredAny;
}

// What Codex asks, and the answers.

/// Codex asks to run a command or, with no command, to let one reach a host.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApproveCommand {
    pub item_id: String,
    pub command: Option<String>,
    pub cwd: Option<String>,
    pub network_approval_context: Value,
}

/// Codex asks to make the changes of an item that has started.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApproveFileChange {
    pub item_id: String,
}

/// One of Codex's MCP servers asks the user something.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Elicit {
    pub item_id: Option<String>,
    pub server_name: Option<String>,
    pub message: Option<String>,
}

/// What the user says to any of these.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Decision {
    Accept,
    Decline,
    Cancel,
}

/// The answer to `ApproveCommand` and to `ApproveFileChange`.
#[derive(Serialize)]
pub struct Approval {
    pub decision: Decision,
}

/// The answer to `Elicit`.
#[derive(Serialize)]
pub struct Elicited {
    pub action: Decision,
    pub content: Empty,
}

/// The answer that grants nothing to a request for wider permissions.
#[derive(Default, Serialize)]
pub struct NoPermissions {
    permissions: Empty,
}

// What Codex reports.

/// What the notifications about a thread have in common.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct About {
    pub thread_id: Option<String>,
}

/// The next piece of a message or of reasoning.
#[derive(Deserialize)]
pub struct Delta {
    pub delta: String,
}

/// An item has started or is complete.
#[derive(Deserialize)]
pub struct ItemReport {
    pub item: Item,
}

/// One part of a turn.
#[derive(Deserialize)]
pub struct Item {
    #[serde(default)]
    pub id: String,
    /// `None` for a kind that cannot fail.
    pub status: Option<Status>,
    #[serde(flatten)]
    pub kind: ItemKind,
}

/// What an item is.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ItemKind {
    AgentMessage {
        text: Option<String>,
    },
    CommandExecution {
        command: Option<String>,
        aggregated_output: Option<String>,
        exit_code: Option<i32>,
    },
    FileChange {
        changes: Vec<FileChange>,
    },
    McpToolCall {
        server: String,
        tool: String,
        #[serde(default)]
        arguments: Value,
        #[serde(default, deserialize_with = "or_default")]
        result: McpResult,
        error: Option<Problem>,
    },
    WebSearch {
        query: Option<String>,
    },
    #[serde(other)]
    Unknown,
}

/// How far an item, a turn or a step of a plan has got.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    InProgress,
    Completed,
    Failed,
    #[serde(other)]
    Other,
}

/// What an MCP tool returned.
#[derive(Default, Deserialize)]
pub struct McpResult {
    pub content: Vec<ContentBlock>,
}

/// Why a call or a turn failed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Problem {
    pub message: String,
    /// A word, or an object for a cause that has details.
    pub codex_error_info: Value,
}

/// A change to one file.
#[derive(Deserialize)]
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
    /// Unified hunks or, for a file that is added or deleted, its content.
    #[serde(default)]
    pub diff: String,
}

/// What happens to a file.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ChangeKind {
    Add,
    Delete,
    Update {
        move_path: Option<String>,
    },
    #[serde(other)]
    Unknown,
}

/// The whole plan, as it is now.
#[derive(Deserialize)]
pub struct PlanUpdated {
    pub plan: Vec<Step>,
}

/// One step of a plan.
#[derive(Deserialize)]
pub struct Step {
    pub step: String,
    pub status: Option<Status>,
}

/// A request to the model has been counted.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageUpdated {
    pub token_usage: TokenUsage,
}

/// The tokens of the last request, and how many would fit.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TokenUsage {
    pub last: Tokens,
    pub model_context_window: Option<u64>,
}

/// The tokens of one request. The input includes what was cached.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub input_tokens: Option<u64>,
    pub cached_input_tokens: Option<u64>,
    pub cache_write_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

/// The turn is over. This always parses, since a turn whose end is missed would hang.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnCompleted {
    #[serde(deserialize_with = "or_default")]
    pub turn: Turn,
}

/// How a turn went.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub status: Option<Status>,
    #[serde(deserialize_with = "or_default")]
    pub error: Problem,
}
