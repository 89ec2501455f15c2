//! One message of the working set: its size, and the text of files that it holds.

use std::ops::Range;

use super::receipt;
use super::topic::Topic;
use crate::protocol::{
    Call, EntryId, Form, Hash, Message, Opaque, Replacement, ToolKind, ToolResult,
};
use crate::text;

/// The tokens that a provider puts around a message.
const FRAMING: u64 = 8;
pub const IMAGE_TOKENS: u64 = 1500;
const LONGEST_LABEL: usize = 600;

/// One message of the request, with what pruning needs to know about it.
#[derive(Clone)]
pub struct Item {
    /// The entry that it comes from.
    pub id: EntryId,
    pub message: Message,
    /// By the estimate, before it is corrected.
    pub tokens: u64,
    pub form: Form,
    pub pinned: bool,
    /// In a line: the prompt, or the call and how it ended.
    pub label: String,
    pub topic: Topic,
    pub is_checkpoint: bool,
    /// The number of replies up to and including this item.
    pub(super) step: u64,
    /// The number of turns that had begun when it came.
    pub(super) turn: u64,
    /// It stands for a reply and its results.
    pub is_folded: bool,
    pub(super) files: Vec<FileText>,
    /// One of those files has changed in a way that no message shows.
    pub(super) is_void: bool,
    pub(super) evidence: Evidence,
    /// The step at which it came, or at which a file that it names was last visited.
    pub(super) last_use: u64,
    /// For a reply: the reasoning that goes back to the model with it.
    pub(super) reasoning_tokens: u64,
    /// For a reply: when it came, while all before it is still as its request had it.
    pub(super) cached_at: Option<i64>,
}

/// The kinds of result, but for the text of files.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Evidence {
    /// It has served once it has been read.
    #[default]
    Output,
    /// It names files, and stays while they are being visited.
    WorkList,
    /// A failing run of this command, which stays until that is run again.
    Failure(String),
    /// It was asked for specially, and stays until the turn ends.
    Answer,
    /// It belongs to the latest plan.
    Plan,
}

impl Item {
    pub(super) fn new(id: EntryId, message: Message, label: &str, step: u64, turn: u64) -> Self {
        Self {
            id,
            tokens: estimate(&message),
            message,
            form: Form::Whole,
            pinned: false,
            label: text::one_line(label, LONGEST_LABEL),
            topic: Topic::AsLabelled,
            is_checkpoint: false,
            step,
            turn,
            is_folded: false,
            files: Vec::new(),
            is_void: false,
            evidence: Evidence::Output,
            last_use: step,
            reasoning_tokens: 0,
            cached_at: None,
        }
    }

    pub fn text(&self) -> &str {
        self.message.text()
    }

    pub(super) fn is_reply(&self) -> bool {
        matches!(self.message, Message::Assistant { .. })
    }

    pub(super) fn is_result(&self) -> bool {
        matches!(self.message, Message::Tool { .. })
    }

    /// Whether it is sent in the user's role: a prompt, a note or a checkpoint.
    pub(super) fn has_user_role(&self) -> bool {
        matches!(self.message, Message::User { .. })
    }

    pub(super) fn replace(&mut self, replacement: &Replacement) {
        self.message = self.replaced(replacement);
        self.tokens = estimate(&self.message);
        self.form = replacement.form;
        self.is_folded |= replacement.folds;
    }

    /// For a result: the line that stands for it.
    pub(super) fn receipt(&self) -> String {
        match self.form {
            Form::Receipt => self.text().to_owned(),
            Form::Whole | Form::Excerpt => receipt::mark(self.id, &self.label),
        }
    }

    /// Takes out one image, and adds `word` to the text.
    pub(super) fn leave_out(&mut self, hash: &Hash, word: &str) {
        if let Message::User { text, images } | Message::Tool { text, images, .. } =
            &mut self.message
            && let Some(at) = images.iter().position(|image| image.hash == *hash)
        {
            images.remove(at);
            text.extend(["\n", word]);
            self.tokens = estimate(&self.message);
        }
    }

    /// What `tokens` would be after `replace`.
    pub(super) fn tokens_with(&self, replacement: &Replacement) -> u64 {
        estimate(&self.replaced(replacement))
    }

    fn replaced(&self, replacement: &Replacement) -> Message {
        let text = replacement.text.clone();
        match &self.message {
            Message::User { .. } => Message::user(text),
            // In the model's own role, it would be an example of what to write.
            Message::Assistant { .. } if replacement.folds => Message::user(text),
            Message::Tool { call, name, ok, .. } => Message::Tool {
                call: call.clone(),
                name: name.clone(),
                text,
                ok: *ok,
                images: Vec::new(),
            },
            Message::Assistant { calls, opaque, .. } => {
                let mut calls = calls.clone();
                for (call, arguments) in calls.iter_mut().zip(&replacement.arguments) {
                    call.arguments = arguments.clone();
                }
                let opaque = opaque.as_ref().map(Opaque::voided);
                Message::Assistant { text, reasoning: String::new(), calls, opaque }
            }
        }
    }

    /// Voids a reply's signed reasoning. Its plain reasoning goes too, unless it is the latest.
    pub(super) fn drop_reasoning(&mut self, latest_step: u64) {
        self.reasoning_tokens = 0;
        let Message::Assistant { reasoning, opaque, .. } = &mut self.message else { return };
        *opaque = opaque.as_ref().map(Opaque::voided);
        if self.step < latest_step {
            *reasoning = String::new();
        }
        self.tokens = estimate(&self.message);
    }
}

pub fn total_tokens(items: &[Item]) -> u64 {
    items.iter().map(|item| item.tokens).sum()
}

fn estimate(message: &Message) -> u64 {
    let mut tokens = FRAMING + text::tokens(message.text());
    tokens += IMAGE_TOKENS * message.images().len() as u64;
    if let Message::Assistant { reasoning, .. } = message {
        tokens += text::tokens(reasoning);
    }
    for call in message.calls() {
        tokens += 3 * FRAMING + text::tokens(&call.arguments);
    }
    tokens
}

/// Some of a file's text, which an item holds.
#[derive(Clone)]
pub struct FileText {
    pub path: String,
    /// The lines that it has in full. `None` for the text of an edit, or a read that was cut.
    pub lines: Option<Range<u64>>,
}

impl FileText {
    /// Where the lines end when they are all that a file has, however many.
    pub const END: u64 = u64::MAX;

    pub fn is_whole_file(&self) -> bool {
        self.lines == Some(1..Self::END)
    }

    /// What a call that worked has brought into view.
    pub fn of(call: &Call, result: &ToolResult) -> Vec<Self> {
        let lines = match call.summary.kind {
            ToolKind::Read if result.archive.is_empty() => {
                let first = call.summary.first_line.unwrap_or(1).max(1);
                Some(first..first.saturating_add(result.count.unwrap_or(0)))
            }
            ToolKind::Create => Some(1..Self::END),
            ToolKind::Read | ToolKind::Edit => None,
            ToolKind::List
            | ToolKind::Search
            | ToolKind::Find
            | ToolKind::Recall
            | ToolKind::Plan
            | ToolKind::Delete
            | ToolKind::Patch
            | ToolKind::Run
            | ToolKind::Job
            | ToolKind::Define
            | ToolKind::Fetch
            | ToolKind::Ask
            | ToolKind::Delegate
            | ToolKind::Other => {
                let paths = result.diffs.iter().map(|diff| diff.path.clone());
                return paths.map(|path| Self { path, lines: None }).collect();
            }
        };
        // The model may spell one path in several ways.
        match result.seen.first().map(|seen| &seen.path).or(call.summary.path.as_ref()) {
            Some(path) => vec![Self { path: path.trim_start_matches("./").to_owned(), lines }],
            None => Vec::new(),
        }
    }
}
