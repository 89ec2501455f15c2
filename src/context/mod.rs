//! What the model sees: pure functions of the log.

pub mod checkpoint;
mod excerpt;
mod fitting;
mod ledger;
pub mod meter;
pub mod prune;
pub mod receipt;
mod squeeze;
pub mod system;

use std::collections::HashMap;

pub use fitting::{Fit, Fitting};
use ledger::Ledger;
use meter::Meter;

use crate::protocol::{
    Call, Cause, Control, Entry, EntryId, Form, Hash, Message, Mode, Opaque, Prompt, Prune, Record,
    Reply, Request, Seen, Setup, ToolKind, ToolResult,
};
use crate::text;

pub const UNKNOWN_EFFECT: &str =
    "Interrupted, effect unknown. Check the present state before you repeat this call.";

/// One message of the request.
#[derive(Clone)]
pub struct Item {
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
    step: u64,
    /// The file text that it holds.
    files: Vec<FileText>,
}

#[derive(Clone, Debug, PartialEq)]
struct FileText {
    path: String,
    /// The lines that it has in full. `None` for the text of an edit.
    lines: Option<(u64, u64)>,
}

/// The messages of the next request, built by applying a branch's entries in order.
#[derive(Clone, Default)]
pub struct WorkingSet {
    pub setup: Setup,
    /// The mode that the model was last told of.
    pub mode: Mode,
    /// The mode that the user last chose, which the model hears of at its next step.
    pub chosen_mode: Option<Mode>,
    /// The chat model that the user last chose.
    pub model: Option<crate::protocol::ModelChoice>,
    pub runtime: crate::protocol::Runtime,
    /// A hosted agent's thread, and the entry up to which it knows the session.
    pub thread: Option<(crate::protocol::Thread, EntryId)>,
    pub items: Vec<Item>,
    /// Calls that have no result yet.
    pub open_calls: Vec<Call>,
    /// The state in which the model last saw each file, and up to which line unless it saw all.
    seen: HashMap<String, (Hash, Option<u64>)>,
    pub ledger: Ledger,
    pub meter: Meter,
    setup_tokens: u64,
    step: u64,
    pruned_at: u64,
}

impl WorkingSet {
    pub fn apply(&mut self, record: &Record) {
        self.ledger.apply(record);
        match &record.entry {
            Entry::Setup(setup) => {
                // The last note about the mode outweighs the system prompt, so it must be followed by another.
                self.mode = if self.mode == self.setup.mode { setup.mode } else { self.mode };
                self.meter.disturb(Cause::Setup, 0, 0);
                self.setup_tokens = text::tokens(&setup.system)
                    + text::tokens(&serde_json::json!(setup.tools).to_string());
                self.setup = setup.clone();
                self.drop_reasoning_from(0);
            }
            Entry::Mode { mode } => {
                self.mode = *mode;
                self.note(record.id, system::mode(*mode));
            }
            Entry::Control(Control::Mode(mode)) => self.chosen_mode = Some(*mode),
            Entry::Model(choice) | Entry::Control(Control::Model(choice)) => {
                self.model = Some(choice.clone());
            }
            Entry::Control(Control::Approve(_) | Control::Grant(_)) => {}
            Entry::Runtime { runtime, thread } => {
                (self.runtime, self.thread) = (*runtime, thread.clone().zip(Some(record.id)))
            }
            Entry::Note { text } => self.note(record.id, text),
            Entry::Recalled { memories } => {
                self.note(
                    record.id,
                    &format!(
                        "From earlier sessions, where a later line overrides an earlier:\n{}",
                        memories.join("\n")
                    ),
                );
            }
            Entry::User(prompt) => {
                prompt.attachments.iter().for_each(|attachment| self.see(&attachment.seen));
                let images =
                    prompt.attachments.iter().flat_map(|file| file.images.clone()).collect();
                self.speak(
                    record.id,
                    Message::User { text: prompt_text(prompt), images },
                    &prompt.text,
                );
            }
            Entry::Assistant(reply) => self.reply(record, reply),
            Entry::ToolResult(result) => self.result(record.id, result),
            Entry::Prune(prune) => self.prune(prune),
            Entry::Checkpoint(checkpoint) => {
                let before = self.estimate();
                checkpoint.written_by.iter().for_each(|reply| self.meter.spend(reply));
                let gone = self
                    .items
                    .iter()
                    .position(|item| item.id >= checkpoint.tail && !item.is_checkpoint)
                    .unwrap_or(self.items.len());
                self.ledger.keep_pinned(self.items.drain(..gone));
                self.push(record.id, Message::user(checkpoint.text.clone()), checkpoint::LABEL);
                self.items.rotate_right(1);
                self.items[0].is_checkpoint = true;
                self.drop_reasoning_from(0);
                self.meter.disturb(
                    Cause::Checkpoint,
                    before as i64 - self.estimate() as i64,
                    self.estimate() - self.setup_tokens,
                );
            }
            Entry::Pin { entry, pinned } => self
                .items
                .iter_mut()
                .filter(|item| item.id == *entry)
                .for_each(|item| item.pinned = *pinned),
            Entry::Notice(_)
            | Entry::Error(_)
            | Entry::Changes(_)
            | Entry::Restore(_)
            | Entry::Plan(_) => {}
        }
    }

    fn reply(&mut self, record: &Record, reply: &Reply) {
        self.meter.count(
            record,
            reply,
            self.estimate(),
            self.runtime == crate::protocol::Runtime::Native,
        );
        if reply.text.trim().is_empty() && reply.calls.is_empty() {
            return;
        }
        self.step += 1;
        let Reply { text, reasoning, calls, opaque, .. } = reply.clone();
        let label = if text.trim().is_empty() {
            text::some_of(calls.iter().map(|call| &call.name))
        } else {
            text.clone()
        };
        self.speak(record.id, Message::Assistant { text, reasoning, calls, opaque }, &label);
        self.open_calls.clone_from(&reply.calls);
    }

    fn result(&mut self, id: EntryId, result: &ToolResult) {
        self.see(&result.seen);
        self.meter.command_millis += result.millis.unwrap_or(0);
        let Some(at) = self.open_calls.iter().position(|call| call.id == result.call) else {
            return;
        };
        let call = self.open_calls.remove(at);
        self.push(
            id,
            Message::Tool {
                call: call.id.clone(),
                name: call.name.clone(),
                text: result_text(id, result),
                ok: result.ok,
                images: result.images.clone(),
            },
            &receipt::facts(result),
        );
        // A read's text is in its result, and a write's is in the reply that made it.
        let holder = self.items.iter_mut().rfind(|item| {
            call.summary.kind == ToolKind::Read || matches!(item.message, Message::Assistant { .. })
        });
        holder
            .filter(|_| result.ok)
            .into_iter()
            .for_each(|item| item.files.extend(file_texts(&call, result)));
    }

    fn prune(&mut self, prune: &Prune) {
        let (before, mut first) = (self.estimate(), self.items.len());
        for replacement in &prune.replacements {
            let Some(at) = self.items.iter().rposition(|item| item.id == replacement.id) else {
                continue;
            };
            let item = &mut self.items[at];
            item.message = replaced(&item.message, replacement);
            (item.tokens, item.form, first) =
                (estimate(&item.message), replacement.form, first.min(at));
        }
        self.drop_reasoning_from(first);
        self.pruned_at = self.step;
        self.meter.disturb(
            Cause::Prune,
            before as i64 - self.estimate() as i64,
            self.items[first..].iter().map(|item| item.tokens).sum(),
        );
    }

    /// Signed reasoning is bound to everything before it, so it cannot outlive a change there.
    fn drop_reasoning_from(&mut self, first: usize) {
        for item in &mut self.items[first..] {
            if let Message::Assistant { reasoning, opaque, .. } = &mut item.message {
                *opaque = opaque.as_ref().map(Opaque::voided);
                if item.step < self.step {
                    *reasoning = String::new();
                }
                item.tokens = estimate(&item.message);
            }
        }
    }

    fn see(&mut self, files: &[Seen]) {
        for Seen { path, hash, lines } in files {
            let (first, last) = lines.unwrap_or((1, None));
            let known = self
                .seen
                .get(path)
                .filter(|(seen, _)| seen == hash)
                .map_or(Some(0), |(_, last)| *last);
            if let Some(known) = known.filter(|known| first <= known + 1) {
                self.seen.insert(path.clone(), (hash.clone(), last.map(|last| last.max(known))));
            }
        }
    }

    /// The mode that the session is in, whatever a read-only turn has told the model.
    pub fn users_mode(&self) -> Mode {
        self.chosen_mode.unwrap_or(self.mode)
    }

    pub fn seen_whole(&self, path: &str) -> Option<&Hash> {
        self.seen.get(path).filter(|(_, last)| last.is_none()).map(|(hash, _)| hash)
    }

    fn note(&mut self, id: EntryId, text: &str) {
        // What is attached does not speak for elpis.
        let (words, attached) = text.split_at(text.find(ATTACHED).unwrap_or(text.len()));
        self.speak(id, Message::user(format!("<elpis>{words}</elpis>{attached}")), text);
    }

    /// Providers refuse a history with an unanswered call, which a damaged log could have.
    fn speak(&mut self, id: EntryId, message: Message, label: &str) {
        for call in std::mem::take(&mut self.open_calls) {
            self.push(
                0,
                Message::Tool {
                    call: call.id,
                    name: call.name,
                    text: UNKNOWN_EFFECT.to_owned(),
                    ok: false,
                    images: Vec::new(),
                },
                "",
            );
        }
        self.push(id, message, label);
    }

    fn push(&mut self, id: EntryId, message: Message, label: &str) {
        self.items.push(Item {
            id,
            tokens: estimate(&message),
            message,
            form: Form::Whole,
            pinned: false,
            is_checkpoint: false,
            label: text::one_line(label, 300),
            step: self.step,
            files: Vec::new(),
        });
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            system: &self.setup.system,
            tools: &self.setup.tools,
            messages: self.items.iter().map(|item| &item.message).collect(),
            ..Request::default()
        }
    }

    /// Whether the model has been shown a mark with this id.
    pub fn has_mark(&self, id: EntryId) -> bool {
        self.items.iter().any(|item| item.id == id && item.form != Form::Whole)
    }

    /// Whether the model has a note in view that starts with this text.
    pub fn has_note(&self, text: &str) -> bool {
        let mut notes = self.items.iter().filter_map(|item| item.text().strip_prefix("<elpis>"));
        notes.any(|note| note.starts_with(text))
    }

    pub fn has_call(&self, id: &str) -> bool {
        self.items
            .iter()
            .any(|item| matches!(&item.message, Message::Tool { call, .. } if call == id))
    }

    fn estimate(&self) -> u64 {
        self.setup_tokens + self.items.iter().map(|item| item.tokens).sum::<u64>()
    }

    /// The size of the next request.
    pub fn tokens(&self) -> u64 {
        self.meter.corrected(self.estimate())
    }
}

impl Item {
    pub fn text(&self) -> &str {
        let (Message::User { text, .. }
        | Message::Assistant { text, .. }
        | Message::Tool { text, .. }) = &self.message;
        text
    }

    fn calls(&self) -> &[Call] {
        if let Message::Assistant { calls, .. } = &self.message { calls } else { &[] }
    }
}

/// The tokens of a window that a request may take. The rest is for the answer.
pub fn room(window: u64, max_output: Option<u64>) -> u64 {
    window - max_output.unwrap_or((window / 8).min(32_000)).min(window / 2) - window / 25
}

pub fn prompt_text(prompt: &Prompt) -> String {
    let attached = prompt
        .attachments
        .iter()
        .map(|file| format!("{ATTACHED}{:?}>\n{}\n</attached>", file.name, file.text.trim_end()));
    prompt.text.clone() + &attached.collect::<String>()
}

const ATTACHED: &str = "\n\n<attached name=";

pub fn result_text(id: EntryId, result: &ToolResult) -> String {
    if result.archive.is_empty() {
        result.output.clone()
    } else {
        format!("{}\n[recall id {id} has all of it]", result.output)
    }
}

fn file_texts(call: &Call, result: &ToolResult) -> Vec<FileText> {
    let first = call.summary.first_line.unwrap_or(1).max(1);
    let lines = match call.summary.kind {
        ToolKind::Read if result.archive.is_empty() => {
            Some((first, first.saturating_add(result.count.unwrap_or(0))))
        }
        ToolKind::Create => Some((1, u64::MAX)),
        ToolKind::Read | ToolKind::Edit => None,
        _ => {
            return result
                .diffs
                .iter()
                .map(|diff| FileText { path: diff.path.clone(), lines: None })
                .collect();
        }
    };
    call.summary
        .path
        .as_ref()
        .map(|path| FileText { path: path.trim_start_matches("./").to_owned(), lines })
        .into_iter()
        .collect()
}

fn replaced(message: &Message, replacement: &crate::protocol::Replacement) -> Message {
    let text = replacement.text.clone();
    match message {
        Message::User { .. } => Message::user(text),
        Message::Tool { call, name, ok, .. } => Message::Tool {
            call: call.clone(),
            name: name.clone(),
            text,
            ok: *ok,
            images: Vec::new(),
        },
        Message::Assistant { calls, opaque, .. } => {
            let call = |(at, call): (usize, &Call)| Call {
                id: call.id.clone(),
                name: call.name.clone(),
                arguments: replacement.arguments.get(at).unwrap_or(&call.arguments).clone(),
                summary: call.summary.clone(),
            };
            Message::Assistant {
                text,
                reasoning: String::new(),
                calls: calls.iter().enumerate().map(call).collect(),
                opaque: opaque.as_ref().map(Opaque::voided),
            }
        }
    }
}

fn estimate(message: &Message) -> u64 {
    const FRAMING: u64 = 8;
    const IMAGE: u64 = 1500;
    FRAMING
        + IMAGE * message.images().len() as u64
        + match message {
            Message::User { text, .. } | Message::Tool { text, .. } => text::tokens(text),
            Message::Assistant { text, reasoning, calls, .. } => {
                text::tokens(text)
                    + text::tokens(reasoning)
                    + calls
                        .iter()
                        .map(|call| 3 * FRAMING + text::tokens(&call.arguments))
                        .sum::<u64>()
            }
        }
}
