//! What the log stores: a `Record` for each `Entry`.
//!
//! These types, and all that they hold, are a file format: add fields with defaults, and never
//! rename or remove one without a migration.

use serde::{Deserialize, Serialize};

use super::change::{Changes, Restore};
use super::child::ChildEntry;
use super::choices::{Approve, Mode, Runtime, Word, words};
use super::failure::{Failure, Notice};
use super::id::EntryId;
use super::message::ToolSpec;
use super::plan::TaskPlan;
use super::prompt::Prompt;
use super::reply::Reply;
use super::tool_result::ToolResult;
use super::verdict::TurnVerdict;
use super::working_set::{Checkpoint, LeftOut, Prune, PruneReason, WhyLeftOut};
use crate::text::{self, t};

/// An entry, with its place in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: EntryId,
    /// Milliseconds since 1970.
    pub time: i64,
    #[serde(flatten)]
    pub entry: Entry,
}

/// One thing that happened in a session. Once logged, it never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// The head of every request from here on.
    Setup(Setup),
    User(Prompt),
    Assistant(Reply),
    /// What a request took whose answer is no part of the conversation.
    Aside(Reply),
    ToolResult(ToolResult),
    /// Words from elpis to the model.
    Note {
        text: String,
    },
    /// Memories that the model is given.
    Recalled {
        memories: Vec<String>,
    },
    Instructions(Instructions),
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
    /// Who takes the turns from here on. With a thread, a hosted agent has been sent all before
    /// this.
    Runtime {
        runtime: Runtime,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        thread: Option<Thread>,
    },
    Plan(TaskPlan),
    Prune(Prune),
    LeftOut(LeftOut),
    Checkpoint(Box<Checkpoint>),
    /// The user pinned an entry, so that pruning leaves it alone, or unpinned it.
    Pin {
        entry: EntryId,
        pinned: bool,
    },
    Changes(Changes),
    Restore(Restore),
    Verdict(TurnVerdict),
    Child(ChildEntry),
}

words! {
    /// Which variant of `Entry` something is. The word is its stored tag.
    EntryKind {
        Setup = "setup",
        User = "user",
        Assistant = "assistant",
        Aside = "aside",
        ToolResult = "tool_result",
        Note = "note",
        Recalled = "recalled",
        Instructions = "instructions",
        Notice = "notice",
        Error = "error",
        Control = "control",
        Mode = "mode",
        Model = "model",
        Runtime = "runtime",
        Plan = "plan",
        Prune = "prune",
        LeftOut = "left_out",
        Checkpoint = "checkpoint",
        Pin = "pin",
        Changes = "changes",
        Restore = "restore",
        Verdict = "verdict",
        Child = "child",
        /// One that a later version of elpis logged.
        #[default]
        Unknown = "unknown",
    }
}

impl Entry {
    pub fn kind(&self) -> EntryKind {
        match self {
            Self::Setup(_) => EntryKind::Setup,
            Self::User(_) => EntryKind::User,
            Self::Assistant(_) => EntryKind::Assistant,
            Self::Aside(_) => EntryKind::Aside,
            Self::ToolResult(_) => EntryKind::ToolResult,
            Self::Note { .. } => EntryKind::Note,
            Self::Recalled { .. } => EntryKind::Recalled,
            Self::Instructions(_) => EntryKind::Instructions,
            Self::Notice(_) => EntryKind::Notice,
            Self::Error(_) => EntryKind::Error,
            Self::Control(_) => EntryKind::Control,
            Self::Mode { .. } => EntryKind::Mode,
            Self::Model(_) => EntryKind::Model,
            Self::Runtime { .. } => EntryKind::Runtime,
            Self::Plan(_) => EntryKind::Plan,
            Self::Prune(_) => EntryKind::Prune,
            Self::LeftOut(_) => EntryKind::LeftOut,
            Self::Checkpoint(_) => EntryKind::Checkpoint,
            Self::Pin { .. } => EntryKind::Pin,
            Self::Changes(_) => EntryKind::Changes,
            Self::Restore(_) => EntryKind::Restore,
            Self::Verdict(_) => EntryKind::Verdict,
            Self::Child(_) => EntryKind::Child,
        }
    }

    /// What the user is told of an entry that is no message.
    pub fn announcement(&self) -> Option<String> {
        match self {
            Self::Prune(prune) if prune.reason == PruneReason::User => None,
            Self::Prune(prune) => {
                let tokens = text::count(prune.freed.unsigned_abs());
                Some(t!("context.pruned", count = prune.replacements.len(), tokens = tokens))
            }
            Self::LeftOut(LeftOut { why, images }) => Some(match why {
                WhyLeftOut::NoRoom => t!("image.no_room", count = images.len()),
                WhyLeftOut::Refused => t!("image.refused", count = images.len()),
            }),
            Self::Verdict(verdict) => Some(verdict.line()),
            Self::Checkpoint(_) => Some(t!("context.checkpoint")),
            Self::Recalled { memories } => Some(t!("memory.used", memories = memories.join(" · "))),
            Self::Instructions(file) => Some(t!("instructions.added", path = file.path)),
            Self::Model(choice) => {
                Some(t!("model.switched", model = choice.name, provider = choice.provider))
            }
            Self::Setup(_)
            | Self::User(_)
            | Self::Assistant(_)
            | Self::Aside(_)
            | Self::Child(_)
            | Self::ToolResult(_)
            | Self::Note { .. }
            | Self::Notice(_)
            | Self::Error(_)
            | Self::Control(_)
            | Self::Mode { .. }
            | Self::Runtime { .. }
            | Self::Plan(_)
            | Self::Pin { .. }
            | Self::Changes(_)
            | Self::Restore(_) => None,
        }
    }
}

/// What stands before the messages in a request: the system prompt and the tools.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    /// The mode that the system prompt speaks of.
    #[serde(default)]
    pub mode: Mode,
}

/// Instructions for some paths, which the model gets once it has touched one of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instructions {
    /// Their file.
    pub path: String,
    /// The paths for which they hold, in words.
    pub scope: String,
    pub text: String,
}

/// A hosted agent's own record of the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub id: String,
    /// The session that it belongs to, and that a fork is not.
    pub session: String,
}

/// A model, by its provider and its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelChoice {
    pub provider: String,
    pub name: String,
}

/// A control's new value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "control", content = "value", rename_all = "snake_case")]
pub enum Control {
    Mode(Mode),
    Model(ModelChoice),
    /// The chat model's reasoning level, as `P_THINKING` would give it.
    Effort(String),
    /// On record only: a log never grants anything, so a resume starts from the settings.
    Approve(Approve),
    /// A rule that was allowed for the session. On record only, like `Approve`.
    Grant(String),
}
