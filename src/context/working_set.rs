//! From the log's entries to the messages of the next request.

use std::ops::Range;

use super::checks::Tally;
use super::evidence;
use super::item::{Evidence, FileText, IMAGE_TOKENS, Item, total_tokens};
use super::ledger::Ledger;
use super::meter::Meter;
use super::seen::SeenFiles;
use super::topic::Topic;
use super::{receipt, system, wording};
use crate::protocol::{
    Call, Cause, Change, Checkpoint, ChildEntry, ChildStart, Control, Entry, EntryId, Form, Hash,
    ImageAt, LeftOut, Message, Mode, ModelChoice, Prompt, Prune, PruneReason, Record, Reply,
    Request, Runtime, Setup, Thread, ToolKind, ToolResult,
};
use crate::text;

/// The id of an item that comes from no entry.
const NO_ENTRY: EntryId = 0;

/// The messages of the next request, built by applying a branch's entries in order.
#[derive(Clone, Default)]
pub struct WorkingSet {
    pub setup: Setup,
    /// The mode that the model was last told of.
    pub mode: Mode,
    /// The mode that the user last chose, which the model hears of at its next step.
    pub chosen_mode: Option<Mode>,
    /// The chat model that the user last chose.
    pub model: Option<ModelChoice>,
    /// The reasoning level that the user last chose.
    pub effort: Option<String>,
    pub runtime: Runtime,
    /// A hosted agent's thread, and the entry up to which it knows the session.
    pub thread: Option<(Thread, EntryId)>,
    pub items: Vec<Item>,
    /// Calls that have no result yet.
    pub open_calls: Vec<Call>,
    /// The subagents that the latest reply has started.
    pub children: Vec<ChildStart>,
    /// The results of those that have ended.
    pub childrens_results: Vec<ToolResult>,
    pub ledger: Ledger,
    pub meter: Meter,
    pub tally: Tally,
    /// What the model was last told along with a prompt, while that is in view.
    pub situation: String,
    seen: SeenFiles,
    last_prompt: EntryId,
    /// The latest reply had neither text nor calls, and so is no item.
    last_reply_is_empty: bool,
    /// What the user typed, if the latest prompt stands for a slash command.
    pub last_command: Option<String>,
    /// The size of the system prompt and the tools, by the estimate.
    pub(super) setup_tokens: u64,
    /// The number of replies so far.
    pub(super) step: u64,
    /// The number of prompts so far, but for steering.
    pub(super) turn: u64,
    /// The step of the last prune.
    pub(super) pruned_at: u64,
}

impl WorkingSet {
    pub fn apply(&mut self, record: &Record) {
        self.ledger.apply(record);
        self.tally.apply(record);
        let id = record.id;
        match &record.entry {
            Entry::Setup(setup) => self.set_up(setup),
            Entry::User(prompt) => self.add_prompt(id, prompt),
            Entry::Assistant(reply) => self.add_reply(record, reply),
            Entry::Aside(reply) => self.meter.spend(reply),
            Entry::ToolResult(result) => self.add_result(id, result),
            Entry::Child(ChildEntry::Started(start)) => self.children.push(start.clone()),
            Entry::Child(ChildEntry::Ended { result }) => {
                self.childrens_results.push((**result).clone())
            }
            Entry::Child(ChildEntry::Spent { bill }) => self.meter.spend(bill),
            Entry::Child(ChildEntry::Ran { result }) => self.tally.add_run(id, "", result),
            Entry::Note { text } => self.add_note(id, text, Topic::Note),
            Entry::Recalled { memories } => {
                self.add_note(id, &wording::recalled(memories), Topic::Memories)
            }
            Entry::Instructions(file) => {
                self.add_note(id, &wording::scoped(file), Topic::Instructions(file.path.clone()))
            }
            Entry::Mode { mode } => self.tell_mode(id, *mode),
            Entry::Control(control) => self.set_control(control),
            Entry::Model(choice) => self.model = Some(choice.clone()),
            Entry::Runtime { runtime, thread } => self.set_runtime(id, *runtime, thread.clone()),
            Entry::Prune(prune) => self.prune(prune),
            Entry::LeftOut(left_out) => self.leave_out(left_out),
            Entry::Checkpoint(checkpoint) => self.checkpoint(id, checkpoint),
            Entry::Pin { entry, pinned } => self.pin(*entry, *pinned),
            Entry::Changes(changes) if changes.by_command => self.void_texts_of(&changes.files),
            Entry::Restore(restore) => self.void_texts_of(&restore.files),
            // These are for the ledger.
            Entry::Plan(_) | Entry::Changes(_) => {}
            // These are for the user.
            Entry::Notice(_) | Entry::Error(_) | Entry::Verdict(_) => {}
        }
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            system: &self.setup.system,
            tools: &self.setup.tools,
            messages: self.items.iter().map(|item| &item.message).collect(),
            ..Request::default()
        }
    }

    /// The user's latest prompt, as the model reads it.
    pub fn last_prompt(&self) -> &str {
        let item = self.items.iter().rfind(|item| item.id == self.last_prompt);
        item.map_or("", |item| wording::without_situation(item.text()))
    }

    /// The slash command that made this open call, if one did.
    pub fn typed_for(&self, call: &str) -> Option<&str> {
        self.open_calls.iter().find(|open| open.id == call)?.typed.as_deref()
    }

    /// The text of the model's latest reply.
    pub fn last_reply(&self) -> &str {
        if self.last_reply_is_empty {
            return "";
        }
        self.items.iter().rfind(|item| item.is_reply()).map_or("", Item::text)
    }

    /// The number of messages before this entry's.
    pub fn place_of(&self, id: EntryId) -> Option<usize> {
        self.items.iter().rposition(|item| item.id == id)
    }

    /// The places of the results of the reply at this place.
    pub(super) fn results_of(&self, reply: usize) -> Range<usize> {
        let results = self.items[reply + 1..].iter().take_while(|item| item.is_result());
        reply + 1..reply + 1 + results.count()
    }

    /// Whether the next request is the first of its turn.
    pub(super) fn is_between_turns(&self) -> bool {
        self.items.iter().rfind(|item| item.is_reply()).is_none_or(|last| last.turn < self.turn)
    }

    /// The size of the next request.
    pub fn tokens(&self) -> u64 {
        self.meter.corrected(self.estimate())
    }

    /// The size without the images, whose tokens are only a guess.
    pub fn text_tokens(&self) -> u64 {
        self.tokens().saturating_sub(IMAGE_TOKENS * self.images().len() as u64)
    }

    /// The mode that the session is in, whatever a read-only turn has told the model.
    pub fn users_mode(&self) -> Mode {
        self.chosen_mode.unwrap_or(self.mode)
    }

    /// The state in which the model last saw a file, if it saw all of it.
    pub fn seen_whole(&self, path: &str) -> Option<&Hash> {
        self.seen.whole(path)
    }

    /// Whether the model has been shown a mark with this id.
    pub fn has_mark(&self, id: EntryId) -> bool {
        let holds = |text: &str| text.lines().any(|line| receipt::id_in(line) == Some(id));
        let mut shortened = self.items.iter().filter(|item| item.form != Form::Whole);
        shortened.any(|item| item.id == id || (item.is_folded && holds(item.text())))
    }

    /// Whether the model has a note in view that starts with this text.
    pub fn has_note(&self, start: &str) -> bool {
        self.items.iter().any(|item| wording::is_note_starting(item.text(), start))
    }

    /// The latest note in view that starts like this.
    pub fn last_note(&self, start: &str) -> Option<&str> {
        self.items
            .iter()
            .map(|item| item.text())
            .rfind(|text| wording::is_note_starting(text, start))
    }

    /// Whether the result of a call with this id is in view.
    pub fn has_call(&self, id: &str) -> bool {
        let answers =
            |item: &Item| matches!(&item.message, Message::Tool { call, .. } if call == id);
        self.items.iter().any(answers)
    }

    /// The images in view, the oldest first.
    pub fn images(&self) -> Vec<ImageAt> {
        let mut images = Vec::new();
        for item in &self.items {
            for image in item.message.images() {
                images.push(ImageAt { entry: item.id, hash: image.hash.clone() });
            }
        }
        images
    }

    /// How many images have come since the last reply.
    pub fn unseen_images(&self) -> usize {
        let unseen = self.items.iter().rev().take_while(|item| !item.is_reply());
        unseen.map(|item| item.message.images().len()).sum()
    }

    /// Puts a word in the place of each of these images.
    pub fn leave_out(&mut self, left_out: &LeftOut) {
        let mut first_changed = self.items.len();
        for ImageAt { entry, hash } in &left_out.images {
            if let Some(at) = self.items.iter().rposition(|item| item.id == *entry) {
                self.items[at].leave_out(hash, &wording::left_out(hash, left_out.why));
                first_changed = first_changed.min(at);
            }
        }
        self.drop_reasoning_from(first_changed);
        self.meter.disturb(Cause::Prune);
    }

    fn estimate(&self) -> u64 {
        self.setup_tokens + total_tokens(&self.items)
    }

    fn set_up(&mut self, setup: &Setup) {
        // A note about the mode outweighs the system prompt, so only another note can undo it.
        if self.mode == self.setup.mode {
            self.mode = setup.mode;
        }
        self.meter.disturb(Cause::Setup);
        let tools = serde_json::json!(setup.tools).to_string();
        self.setup_tokens = text::tokens(&setup.system) + text::tokens(&tools);
        self.setup = setup.clone();
        self.drop_reasoning_from(0);
    }

    fn add_prompt(&mut self, id: EntryId, prompt: &Prompt) {
        let mut images = Vec::new();
        for attachment in &prompt.attachments {
            self.seen.add(&attachment.seen);
            images.extend_from_slice(&attachment.images);
        }
        self.close_open_calls();
        if !prompt.situation.is_empty() {
            self.situation.clone_from(&prompt.situation);
        }
        self.turn += u64::from(!prompt.steering);
        self.last_prompt = id;
        self.last_command.clone_from(&prompt.command);
        let message = Message::User { text: wording::prompt_text(prompt), images };
        let item = self.push(id, message, &prompt.text);
        if let Some(command) = &prompt.command {
            item.topic = Topic::Command(command.clone());
        }
    }

    fn add_reply(&mut self, record: &Record, reply: &Reply) {
        self.meter.count(record, reply, self.estimate(), self.runtime);
        let is_silent = reply.text.trim().is_empty();
        self.last_reply_is_empty = is_silent && reply.calls.is_empty();
        if self.last_reply_is_empty {
            return;
        }
        self.step += 1;
        let label = if is_silent {
            text::some_of(reply.calls.iter().map(|call| &call.name))
        } else {
            reply.text.clone()
        };
        let Reply { text, reasoning, calls, opaque, .. } = reply.clone();
        self.close_open_calls();
        let item =
            self.push(record.id, Message::Assistant { text, reasoning, calls, opaque }, &label);
        if is_silent {
            item.topic = Topic::of_calls(&reply.calls);
        }
        item.cached_at = Some(record.time);
        if reply.opaque.is_some() {
            // The text may be only a summary of the reasoning.
            let unseen = reply.usage.unwrap_or_default().output.saturating_sub(item.tokens);
            item.reasoning_tokens = text::tokens(&reply.reasoning) + unseen;
        }
        self.open_calls.clone_from(&reply.calls);
        self.children.clear();
        self.childrens_results.clear();
    }

    fn add_result(&mut self, id: EntryId, result: &ToolResult) {
        self.seen.add(&result.seen);
        self.meter.command_millis += result.millis.unwrap_or(0);
        let Some(at) = self.open_calls.iter().position(|call| call.id == result.call) else {
            // The user or elpis ran it.
            self.tally.add_run(id, &result.target, result);
            return;
        };
        let call = self.open_calls.remove(at);
        if result.kind == ToolKind::Run || result.ran.is_some() {
            self.tally.add_run(id, call.summary.command.as_deref().unwrap_or_default(), result);
        }
        let message = Message::Tool {
            call: call.id.clone(),
            name: call.name.clone(),
            text: wording::result_text(id, result),
            ok: result.ok,
            images: result.images.clone(),
        };
        evidence::take_up(&mut self.items, &call, result, self.step);
        let item = self.push(id, message, &receipt::facts(result));
        item.evidence = Evidence::of(&call, result);
        item.topic = Topic::of(result);

        // A read's text is in its result, and a write's is in the reply that made it.
        let holder = if call.summary.kind == ToolKind::Read {
            self.items.last_mut()
        } else {
            self.items.iter_mut().rfind(|item| item.is_reply())
        };
        if result.ok
            && let Some(holder) = holder
        {
            holder.files.extend(FileText::of(&call, result));
        }
    }

    /// The paths of changes start at the project's root, and those of texts at the workspace.
    fn void_texts_of(&mut self, changes: &[Change]) {
        for item in self.items.iter_mut().filter(|item| item.form != Form::Receipt) {
            let has_changed =
                |text: &FileText| changes.iter().any(|it| it.path.ends_with(&text.path));
            item.is_void |= item.is_result() && item.files.iter().any(has_changed);
        }
    }

    fn add_note(&mut self, id: EntryId, note: &str, topic: Topic) {
        self.close_open_calls();
        self.push(id, Message::user(wording::note_text(note)), note).topic = topic;
    }

    fn tell_mode(&mut self, id: EntryId, mode: Mode) {
        self.mode = mode;
        self.add_note(id, system::mode(mode), Topic::Mode(mode));
    }

    fn set_control(&mut self, control: &Control) {
        match control {
            Control::Mode(mode) => self.chosen_mode = Some(*mode),
            Control::Model(choice) => self.model = Some(choice.clone()),
            Control::Effort(level) => self.effort = Some(level.clone()),
            Control::Approve(_) | Control::Grant(_) => {}
        }
    }

    fn set_runtime(&mut self, id: EntryId, runtime: Runtime, thread: Option<Thread>) {
        self.runtime = runtime;
        self.thread = thread.map(|thread| (thread, id));
    }

    fn prune(&mut self, prune: &Prune) {
        let before = self.estimate();
        let mut first_changed = self.items.len();
        for replacement in &prune.replacements {
            let Some(at) = self.place_of(replacement.id) else { continue };
            if replacement.folds {
                self.items.drain(self.results_of(at));
            }
            self.items[at].replace(replacement);
            first_changed = first_changed.min(at);
        }
        self.pruned_at = self.step;
        self.drop_reasoning_from(first_changed);

        // The cache is rewritten from the start of that step, and never had the latest.
        let mut unchanged = self.items.iter().take(first_changed + 1);
        let start = unchanged.rposition(|item| !item.is_result()).unwrap_or(0);
        let mut rewritten = 0;
        if prune.reason != PruneReason::CacheExpired {
            let cached = self.items[start..].iter().filter(|item| item.step < self.step);
            rewritten = cached.map(|item| item.tokens).sum();
        }
        self.meter.count_prune(before as i64 - self.estimate() as i64, rewritten);
    }

    fn checkpoint(&mut self, id: EntryId, checkpoint: &Checkpoint) {
        if let Some(reply) = &checkpoint.written_by {
            self.meter.spend(reply);
        }
        let stays = |item: &Item| item.id >= checkpoint.tail && !item.is_checkpoint;
        let cut = self.items.iter().position(stays).unwrap_or(self.items.len());
        for item in self.items.drain(..cut) {
            self.ledger.keep_if_pinned(&item);
        }
        let message = Message::user(checkpoint.text.clone());
        let item = Item::new(id, message, "<checkpoint>", self.step, self.turn);
        self.items.insert(0, Item { is_checkpoint: true, ..item });
        self.drop_reasoning_from(0);
        self.meter.count_checkpoint();
        self.situation.clear();
    }

    fn pin(&mut self, id: EntryId, pinned: bool) {
        for item in &mut self.items {
            if item.id == id {
                item.pinned = pinned;
            }
        }
    }

    /// Signed reasoning is bound to everything before it, so it cannot outlive a change there.
    /// Nor can the cache's entries.
    fn drop_reasoning_from(&mut self, first: usize) {
        for item in self.items.iter_mut().skip(first + 1) {
            item.cached_at = None;
        }
        for item in &mut self.items[first..] {
            item.drop_reasoning(self.step);
        }
    }

    /// Providers refuse a history with an unanswered call, which a damaged log could have.
    fn close_open_calls(&mut self) {
        for call in std::mem::take(&mut self.open_calls) {
            let message = Message::Tool {
                call: call.id,
                name: call.name,
                text: wording::UNKNOWN_EFFECT.to_owned(),
                ok: false,
                images: Vec::new(),
            };
            self.push(NO_ENTRY, message, "");
        }
    }

    fn push(&mut self, id: EntryId, message: Message, label: &str) -> &mut Item {
        self.items.push_mut(Item::new(id, message, label, self.step, self.turn))
    }
}
