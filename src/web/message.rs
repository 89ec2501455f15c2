//! What the page is sent. The handlers in `page/app.js` and `page/transcript.js` have these names.

use std::collections::BTreeMap;

use serde::Serialize;

use super::markdown::Node;
use crate::protocol::{FileDiff, Question, ReadGroup, SlashCommand, Status};

/// The page's own words in the user's language, by name.
pub type Strings = BTreeMap<&'static str, String>;

/// One change to what a tab shows.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PageMessage {
    /// The transcript starts over, with these latest items.
    History {
        page: ItemPage,
    },
    Item {
        item: Item,
    },
    /// The answer in flight. Its blocks from number `from` on are replaced by these.
    Draft {
        from: usize,
        blocks: Vec<Node>,
        reasoning: String,
    },
    Progress {
        value: Progress,
    },
    /// The open dialog, or that there is none.
    Question {
        value: Option<Question>,
    },
    Commands {
        value: Vec<SlashCommand>,
    },
    Completions {
        value: Completions,
    },
    /// Input that was not taken goes back to the composer of this tab.
    Returned {
        value: String,
        tab: Option<String>,
    },
    /// A line for each input that was sent before the session had opened.
    Waiting {
        value: Vec<String>,
    },
    /// This tab, or else every tab, goes over to the session with this id.
    Visit {
        id: String,
        tab: Option<String>,
    },
    Activity {
        value: String,
    },
    Busy {
        value: bool,
        /// The work is on a prompt, so it goes on behind any panel.
        is_turn: bool,
    },
    Strings {
        value: Strings,
    },
    Status {
        value: Status,
        /// The folder's name and the branch.
        place: String,
        /// How full the window is, what came from the cache, and the cost.
        usage: Vec<String>,
    },
    /// With no reason, the session was let go and can be opened again.
    Closed {
        reason: Option<String>,
    },
}

/// A stretch of the transcript.
#[derive(Serialize)]
pub struct ItemPage {
    pub items: Vec<Item>,
    /// The number of the first item, by which the page before this one is asked for.
    pub first: i64,
    pub more: bool,
}

/// One part of the transcript.
#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Item {
    User {
        text: String,
        attached: Vec<String>,
    },
    Answer {
        blocks: Vec<Node>,
        reasoning: String,
        calls: Vec<CallLabel>,
    },
    Result {
        #[serde(flatten)]
        label: CallLabel,
        ok: bool,
        /// Its output is a subagent's transcript, which is shown beside any diffs.
        is_child: bool,
        summary: String,
        output: String,
        diffs: Vec<FileDiff>,
        /// The end of a command's output, which shows while the row is folded.
        last_lines: Vec<String>,
        /// The files that a command changed.
        changes: Option<String>,
        /// For a read that went well.
        run: Option<ReadRun>,
    },
    Verdict {
        checked: &'static str,
        text: String,
        spent: String,
    },
    Notice {
        text: String,
    },
    Error {
        text: String,
    },
    Plan {
        text: String,
    },
    /// What elpis did to the context or the model.
    Aside {
        text: String,
    },
}

impl Item {
    /// Whether it shares its row with the reads before it, or may lie between two that do.
    pub fn is_within_run(&self) -> bool {
        match self {
            Self::Result { run: Some(run), .. } => run.continues,
            Self::Answer { blocks, reasoning, .. } => {
                blocks.is_empty() && reasoning.trim().is_empty()
            }
            _ => false,
        }
    }
}

/// A run of reads, up to and including the one that this comes with.
#[derive(Clone, Serialize)]
pub struct ReadRun {
    /// That read is not the first.
    pub continues: bool,
    pub groups: Vec<ReadGroup>,
}

/// A call, as its line in the transcript starts.
#[derive(Clone, Serialize)]
pub struct CallLabel {
    /// The call's id.
    pub call: String,
    pub verb: String,
    pub target: String,
}

/// The latest lines of a running call.
#[derive(Clone, Serialize)]
pub struct Progress {
    pub call: String,
    pub tail: String,
    /// For a subagent, whose row stays folded.
    pub summary: Option<String>,
}

/// The files whose paths are most like what was typed.
#[derive(Serialize)]
pub struct Completions {
    pub query: String,
    pub paths: Vec<String>,
}
