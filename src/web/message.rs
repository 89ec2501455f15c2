//! What the page is sent. The handlers in `page/app.js` and `page/transcript.js` have these names.

use std::collections::BTreeMap;

use serde::Serialize;

use super::markdown::Node;
use crate::protocol::{FileDiff, Question, SlashCommand, Status};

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
    },
    Strings {
        value: Strings,
    },
    Status {
        value: Status,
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
