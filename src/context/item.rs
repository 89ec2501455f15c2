//! One message of the working set: its size, and the text of files that it holds.

use std::ops::Range;

use crate::protocol::{
    Call, EntryId, Form, Hash, Message, Opaque, Replacement, ToolKind, ToolResult,
};
use crate::text;

/// The tokens that a provider puts around a message.
const FRAMING: u64 = 8;
pub const IMAGE_TOKENS: u64 = 1500;
const LONGEST_LABEL: usize = 300;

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
    pub is_checkpoint: bool,
    /// The number of replies up to and including this item.
    pub(super) step: u64,
    pub(super) files: Vec<FileText>,
}

impl Item {
    pub(super) fn new(id: EntryId, message: Message, label: &str, step: u64) -> Self {
        Self {
            id,
            tokens: estimate(&message),
            message,
            form: Form::Whole,
            pinned: false,
            label: text::one_line(label, LONGEST_LABEL),
            is_checkpoint: false,
            step,
            files: Vec::new(),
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
            | ToolKind::Other => {
                let paths = result.diffs.iter().map(|diff| diff.path.clone());
                return paths.map(|path| Self { path, lines: None }).collect();
            }
        };
        match &call.summary.path {
            Some(path) => vec![Self { path: path.trim_start_matches("./").to_owned(), lines }],
            None => Vec::new(),
        }
    }
}
