//! What the log stores. These types are a file format: add fields with defaults, and never
//! rename or remove one without a migration.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::choices::{Approve, Word, words};
use super::tool::{CallSummary, ToolKind};
use super::{Changes, Checkpoint, Failure, Mode, Notice, Prune, Restore, TaskPlan, ToolSpec};
use crate::text::{self, t};

/// An entry's number within its session, from 1.
pub type EntryId = i64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: EntryId,
    /// Milliseconds since 1970.
    pub time: i64,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// The head of every request from here on.
    Setup(Setup),
    User(Prompt),
    Assistant(Reply),
    ToolResult(ToolResult),
    /// Words from elpis to the model.
    Note {
        text: String,
    },
    /// Memories that the model is given.
    Recalled {
        memories: Vec<String>,
    },
    /// Words from elpis to the user.
    Notice(Notice),
    Error(Failure),
    /// The user changed one of the session's controls.
    Control(Control),
    /// The model is told of another mode, while the head of the request stays as it is.
    Mode {
        mode: Mode,
    },
    /// The user chose another chat model.
    Model(ModelChoice),
    /// Who takes the turns from here on. With a thread, a hosted agent has been sent all before this.
    Runtime {
        runtime: super::Runtime,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        thread: Option<Thread>,
    },
    Plan(TaskPlan),
    Prune(Prune),
    Checkpoint(Box<Checkpoint>),
    Pin {
        entry: EntryId,
        pinned: bool,
    },
    Changes(Changes),
    Restore(Restore),
}

words! {
    /// Which variant of `Entry` something is. The word is its stored tag.
    EntryKind {
        Setup = "setup",
        User = "user",
        Assistant = "assistant",
        ToolResult = "tool_result",
        Note = "note",
        Recalled = "recalled",
        Notice = "notice",
        Error = "error",
        Control = "control",
        Mode = "mode",
        Model = "model",
        Runtime = "runtime",
        Plan = "plan",
        Prune = "prune",
        Checkpoint = "checkpoint",
        Pin = "pin",
        Changes = "changes",
        Restore = "restore",
        /// One that a later version of elpis logged.
        #[default]
        Unknown = "unknown",
    }
}

/// A control's new value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "control", content = "value", rename_all = "snake_case")]
pub enum Control {
    Mode(Mode),
    Model(ModelChoice),
    /// On record only: a log never grants anything, so a resume starts from the settings.
    Approve(Approve),
    /// A rule that was allowed for the session. On record only, like `Approve`.
    Grant(String),
}

impl Entry {
    pub fn kind(&self) -> EntryKind {
        match self {
            Self::Setup(_) => EntryKind::Setup,
            Self::User(_) => EntryKind::User,
            Self::Assistant(_) => EntryKind::Assistant,
            Self::ToolResult(_) => EntryKind::ToolResult,
            Self::Note { .. } => EntryKind::Note,
            Self::Recalled { .. } => EntryKind::Recalled,
            Self::Notice(_) => EntryKind::Notice,
            Self::Error(_) => EntryKind::Error,
            Self::Control(_) => EntryKind::Control,
            Self::Mode { .. } => EntryKind::Mode,
            Self::Model(_) => EntryKind::Model,
            Self::Runtime { .. } => EntryKind::Runtime,
            Self::Plan(_) => EntryKind::Plan,
            Self::Prune(_) => EntryKind::Prune,
            Self::Checkpoint(_) => EntryKind::Checkpoint,
            Self::Pin { .. } => EntryKind::Pin,
            Self::Changes(_) => EntryKind::Changes,
            Self::Restore(_) => EntryKind::Restore,
        }
    }

    /// What the user is told of an entry that changes the requests from here on.
    pub fn announcement(&self) -> Option<String> {
        match self {
            Self::Prune(prune) if prune.reason != super::PruneReason::User => Some(t!(
                "context.pruned",
                count = prune.replacements.len(),
                tokens = text::count(prune.freed.unsigned_abs())
            )),
            Self::Checkpoint(_) => Some(t!("context.checkpoint")),
            Self::Recalled { memories } => Some(t!("memory.used", memories = memories.join(" · "))),
            Self::Model(choice) => {
                Some(t!("model.switched", model = choice.name, provider = choice.provider))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    #[serde(default)]
    pub mode: Mode,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Sent in the middle of a turn, which it does not end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub steering: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Seen>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

/// A hosted agent's own record of the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub id: String,
    /// The session that it belongs to, and that a fork is not.
    pub session: String,
}

/// Its bytes are a blob.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub hash: Hash,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelChoice {
    pub provider: String,
    pub name: String,
}

/// One response of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub model: String,
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Opaque>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    pub stop: Stop,
    pub millis: u64,
    /// In USD, where the price is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Reply {
    /// `None` if nothing had come yet.
    pub fn interrupted(text: String, reasoning: String) -> Option<Self> {
        (!text.is_empty() || !reasoning.is_empty()).then(|| Self {
            text,
            reasoning,
            stop: Stop::Interrupted,
            ..Self::default()
        })
    }
}

/// What a provider wants sent back unchanged, such as signed reasoning. Only its origin gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opaque {
    pub origin: String,
    pub data: Value,
}

impl Opaque {
    /// Only that there was something is kept: some servers want the field back even if it is empty.
    pub fn voided(&self) -> Self {
        Self { origin: self.origin.clone(), data: Value::Null }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    End,
    /// The output cap was reached, so the last call may be cut.
    Length,
    Refusal,
    Interrupted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    #[serde(skip)]
    pub summary: CallSummary,
}

impl Call {
    /// A call whose summary has yet to be worked out.
    pub fn new(id: String, name: String, arguments: String) -> Self {
        Self { id, name, arguments, summary: CallSummary::default() }
    }

    /// The arguments as an object; an empty one if they are anything else.
    pub fn object(&self) -> Value {
        let parsed = serde_json::from_str(&self.arguments).ok().filter(Value::is_object);
        parsed.unwrap_or_else(|| Value::Object(serde_json::Map::new()))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Includes `cached` and `cache_write`.
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    /// Empty for a command that the user ran.
    pub call: String,
    pub tool: String,
    /// Worked out from `tool`, like a call's summary.
    #[serde(skip)]
    pub kind: ToolKind,
    pub target: String,
    pub ok: bool,
    /// What the model is shown.
    pub output: String,
    /// The whole output in pieces, where `output` is only its head and tail.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub archive: Vec<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_run: Option<NotRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub millis: Option<u64>,
    /// The user let it run outside the sandbox.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unsandboxed: bool,
    /// Lines read, or entries found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<FileDiff>,
    /// The first few paths that a command changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Seen>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotRun {
    Rejected,
    /// It would have asked, and nobody was there.
    Unapproved,
    Denied,
    Interrupted,
}

impl ToolResult {
    const REJECTED_BECAUSE: &str = "The user rejected this call: ";

    pub fn ok(output: impl Into<String>) -> Self {
        Self { ok: true, output: output.into(), ..Self::default() }
    }

    pub fn error(output: impl Into<String>) -> Self {
        Self { output: output.into(), ..Self::default() }
    }

    pub fn not_run(why: NotRun, output: impl Into<String>) -> Self {
        Self { not_run: Some(why), ..Self::error(output) }
    }

    pub fn rejected(reason: &str) -> Self {
        let output = if reason.trim().is_empty() {
            "The user rejected this call.".to_owned()
        } else {
            format!("{}{reason}", Self::REJECTED_BECAUSE)
        };
        Self::not_run(NotRun::Rejected, output)
    }

    /// Why the user rejected the call, if they said.
    pub fn reason(&self) -> Option<&str> {
        self.output
            .strip_prefix(Self::REJECTED_BECAUSE)
            .filter(|_| self.not_run == Some(NotRun::Rejected))
    }

    /// Adds a last line, in brackets, about the output.
    pub fn remark(&mut self, remark: &str) {
        if !self.output.is_empty() && !self.output.ends_with('\n') {
            self.output.push('\n');
        }
        self.output += &format!("[{remark}]");
    }

    /// The result of a call that the user interrupted before it could start.
    pub fn interrupted() -> Self {
        Self::not_run(NotRun::Interrupted, "Not run: the user interrupted.")
    }

    /// Makes it the result of this call.
    pub fn answering(mut self, call: &Call) -> Self {
        self.call.clone_from(&call.id);
        self.tool.clone_from(&call.name);
        self.kind = call.summary.kind;
        if self.target.is_empty() {
            self.target.clone_from(&call.summary.target);
        }
        self
    }

    /// How it went, in a few words for the user.
    pub fn summary(&self) -> String {
        let mut parts = Vec::new();
        match (self.not_run, self.exit) {
            _ if let Some(reason) = self.reason() => {
                parts.push(t!("result.rejected_because", reason = text::one_line(reason, 100)))
            }
            (Some(NotRun::Rejected), _) => parts.push(t!("result.rejected")),
            (Some(NotRun::Unapproved), _) => parts.push(t!("result.unapproved")),
            (Some(NotRun::Denied), _) => parts.push(t!("result.denied")),
            (Some(NotRun::Interrupted), _) => parts.push(t!("result.interrupted")),
            (None, Some(status)) => parts.push(t!("result.exit", status = status)),
            (None, None) if !self.ok => {
                parts.push(t!("result.failed", cause = text::one_line(&self.output, 100)))
            }
            (None, None) => {}
        }
        match self.count {
            Some(1) if self.kind == ToolKind::Read => parts.push(t!("result.line")),
            Some(count) if self.kind == ToolKind::Read => {
                parts.push(t!("result.lines", count = count))
            }
            Some(count) => parts.push(t!("result.found", count = count)),
            None => {}
        }
        if !self.diffs.is_empty() {
            parts.push(FileDiff::stat(&self.diffs));
        }
        parts.extend(self.unsandboxed.then(|| t!("result.unsandboxed")));
        parts.extend(self.millis.map(text::duration));
        parts.join(" · ")
    }
}

/// A tool's name as a short verb for the user.
pub fn verb(tool: &str) -> String {
    let key = format!("verb.{tool}");
    Some(t!(&key)).filter(|found| !found.ends_with(&key)).unwrap_or_else(|| tool.to_owned())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    /// Unified hunks, without the file header.
    pub hunks: String,
}

impl FileDiff {
    pub fn visible(&self) -> Self {
        Self {
            path: text::visible(&self.path).into(),
            hunks: text::visible(&self.hunks.replace("\r\n", "\n")).into(),
            ..*self
        }
    }

    pub fn stat(diffs: &[Self]) -> String {
        let added: usize = diffs.iter().map(|diff| diff.added).sum();
        let removed: usize = diffs.iter().map(|diff| diff.removed).sum();
        format!("+{added} −{removed}")
    }
}

/// The state in which the model last saw a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub path: String,
    pub hash: Hash,
    /// The first and the last line, unless it saw all. With no last, up to the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<(u64, Option<u64>)>,
}

/// The SHA-256 of some content, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hash(pub String);

impl Hash {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(text::hex(&Sha256::digest(bytes)))
    }

    pub fn short(&self) -> &str {
        self.0.get(..12).unwrap_or(&self.0)
    }
}

/// Content that is stored once, under its hash, and loaded on demand.
#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub hash: Hash,
    pub bytes: Vec<u8>,
}

impl Blob {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { hash: Hash::of(&bytes), bytes }
    }
}
