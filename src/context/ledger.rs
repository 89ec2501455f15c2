//! The facts that a checkpoint must carry, taken from the log and never from a model.

use std::collections::{BTreeMap, VecDeque};

use super::item::Item;
use super::receipt;
use super::topic::Topic;
use crate::protocol::{
    Change, Checkpoint, Entry, EntryId, Instructions, NotRun, PruneReason, Record, TaskPlan,
    ToolResult,
};

const COMMANDS_KEPT: usize = 5;

/// What is known of a branch, whether or not its messages are still in view.
#[derive(Clone, Default)]
pub struct Ledger {
    /// The user's own words.
    pub prompts: Vec<(EntryId, String)>,
    pub plan: TaskPlan,
    /// Each path, and the entry that last changed it.
    pub changed: BTreeMap<String, EntryId>,
    /// How the latest commands ended.
    pub commands: VecDeque<(EntryId, String)>,
    /// Calls that the user turned down, with their reasons.
    pub rejections: Vec<(EntryId, String)>,
    pub pins: BTreeMap<EntryId, Pinned>,
    /// What a model wrote for the last checkpoint.
    pub narrative: String,
    /// Those that the model has been given.
    pub memories: Vec<String>,
    /// Those that the model has in view, as a message or within a checkpoint.
    pub instructions: BTreeMap<EntryId, Instructions>,
}

/// What is kept of a pinned item that has gone behind a checkpoint.
#[derive(Clone)]
pub struct Pinned {
    pub label: String,
    pub text: String,
    pub topic: Topic,
}

impl Ledger {
    pub(super) fn apply(&mut self, record: &Record) {
        let id = record.id;
        match &record.entry {
            Entry::User(prompt) => self.prompts.push((id, prompt.text.clone())),
            Entry::ToolResult(result) => self.add_result(id, result),
            Entry::Recalled { memories } => self.memories.extend_from_slice(memories),
            Entry::Plan(plan) => self.plan = plan.clone(),
            Entry::Changes(changes) => {
                self.add_changes(id, changes.files.iter());
            }
            Entry::Restore(restore) => self.add_changes(id, restore.files.iter()),
            Entry::Instructions(file) => self.add_instructions(id, file),
            Entry::Prune(prune) if prune.reason == PruneReason::User => {
                for dropped in &prune.replacements {
                    self.instructions.remove(&dropped.id);
                }
            }
            Entry::Checkpoint(checkpoint) => self.add_checkpoint(checkpoint),
            Entry::Pin { entry, pinned: false } => _ = self.pins.remove(entry),
            Entry::Pin { pinned: true, .. }
            | Entry::Setup(_)
            | Entry::Assistant(_)
            | Entry::Aside(_)
            | Entry::Verdict(_)
            | Entry::Child(_)
            | Entry::Note { .. }
            | Entry::Notice(_)
            | Entry::Error(_)
            | Entry::Control(_)
            | Entry::Mode { .. }
            | Entry::Model(_)
            | Entry::Runtime { .. }
            | Entry::LeftOut(_)
            | Entry::Prune(_) => {}
        }
    }

    /// For an item that goes behind a checkpoint.
    pub(super) fn keep_if_pinned(&mut self, item: &Item) {
        if item.pinned {
            let label = item.label.clone();
            let text = item.text().to_owned();
            self.pins.insert(item.id, Pinned { label, text, topic: item.topic.clone() });
        }
    }

    /// They take the place of what the same file said in an earlier turn.
    fn add_instructions(&mut self, id: EntryId, file: &Instructions) {
        let prompt = self.prompts.last().map_or(0, |(id, _)| *id);
        self.instructions.retain(|id, older| *id > prompt || older.path != file.path);
        self.instructions.insert(id, file.clone());
    }

    fn add_checkpoint(&mut self, checkpoint: &Checkpoint) {
        self.narrative.clone_from(&checkpoint.narrative);
        let stays = |id: &EntryId| *id >= checkpoint.tail || checkpoint.instructions.contains(id);
        self.instructions.retain(|id, _| stays(id));
    }

    fn add_result(&mut self, id: EntryId, result: &ToolResult) {
        if result.not_run == Some(NotRun::Rejected) {
            let line = format!("{} {}: {}", result.tool, result.target, result.output);
            self.rejections.push((id, line));
        } else if result.exit.is_some() {
            self.commands.push_back((id, receipt::facts(result)));
            if self.commands.len() > COMMANDS_KEPT {
                self.commands.pop_front();
            }
        }
    }

    fn add_changes<'a>(&mut self, id: EntryId, changes: impl Iterator<Item = &'a Change>) {
        for change in changes.filter(|change| !change.ignored && !change.is_of_folder()) {
            self.changed.insert(change.path.display().to_string(), id);
        }
    }
}
