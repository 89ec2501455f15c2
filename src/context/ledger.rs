//! The facts that a checkpoint must carry, taken from the log and never from a model.

use std::collections::{BTreeMap, VecDeque};

use super::{Item, receipt};
use crate::protocol::{Entry, EntryId, Record, TaskPlan};

const COMMANDS_KEPT: usize = 5;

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
    /// The label and text of each pinned item that has gone behind a checkpoint.
    pub pins: BTreeMap<EntryId, (String, String)>,
    pub narrative: String,
    pub memories: Vec<String>,
}

impl Ledger {
    pub(super) fn apply(&mut self, Record { id, entry, .. }: &Record) {
        match entry {
            Entry::User(prompt) => self.prompts.push((*id, prompt.text.clone())),
            Entry::Recalled { memories } => self.memories.extend_from_slice(memories),
            Entry::Plan(plan) => self.plan = plan.clone(),
            Entry::Changes(changes) => {
                let files = changes.files.iter().filter(|change| {
                    !matches!(
                        change.after.as_ref().or(change.before.as_ref()),
                        Some(crate::protocol::State::Folder { .. })
                    )
                });
                self.changed.extend(files.map(|change| (change.path.display().to_string(), *id)));
            }
            Entry::Restore(restore) => self.changed.extend(
                restore.files.iter().map(|change| (change.path.display().to_string(), *id)),
            ),
            Entry::ToolResult(result)
                if result.not_run == Some(crate::protocol::NotRun::Rejected) =>
            {
                self.rejections
                    .push((*id, format!("{} {}: {}", result.tool, result.target, result.output)));
            }
            Entry::ToolResult(result) if result.exit.is_some() => {
                self.commands.push_back((*id, receipt::facts(result)));
                self.commands.drain(..self.commands.len().saturating_sub(COMMANDS_KEPT));
            }
            Entry::Checkpoint(checkpoint) => self.narrative.clone_from(&checkpoint.narrative),
            Entry::Pin { entry, pinned: false } => _ = self.pins.remove(entry),
            _ => {}
        }
    }

    pub(super) fn keep_pinned(&mut self, items: impl Iterator<Item = Item>) {
        self.pins.extend(
            items
                .filter(|item| item.pinned)
                .map(|item| (item.id, (item.label.clone(), item.text().to_owned()))),
        );
    }
}
