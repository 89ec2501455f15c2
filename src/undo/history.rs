//! Which turns' changes stand, and which have been taken back.
//!
//! Files have one history, in the order of time, however the conversation has branched.

use crate::journal::Log;
use crate::protocol::{Changes, Entry, EntryId, EntryKind, Record, Restore, Result};

/// What one turn changed.
#[derive(Clone, Default)]
pub struct TurnChanges {
    /// The entry of its prompt.
    pub id: EntryId,
    pub prompt: String,
    pub changes: Vec<Changes>,
}

/// A session's changes to files.
#[derive(Default)]
pub struct History {
    /// Oldest first.
    pub standing: Vec<TurnChanges>,
    /// The last is the next to redo.
    pub undone: Vec<Undone>,
}

/// One undo, which a redo can take back in its turn.
#[derive(Default)]
pub struct Undone {
    pub changes: Changes,
    /// The turns that it took back.
    turns: Vec<TurnChanges>,
    /// Until it is complete, the prompts that it is about.
    open_for: Vec<EntryId>,
}

impl History {
    pub fn read(log: &Log) -> Result<Self> {
        let kinds = [EntryKind::User, EntryKind::Changes, EntryKind::Restore];
        Ok(Self::from_records(log.store.of_kinds(&log.session(), &kinds)?))
    }

    pub(super) fn from_records(records: Vec<Record>) -> Self {
        let mut history = Self::default();
        let mut current = TurnChanges::default();
        for record in records {
            match record.entry {
                Entry::User(prompt) if !prompt.steering => {
                    current =
                        TurnChanges { id: record.id, prompt: prompt.text, changes: Vec::new() };
                }
                Entry::Changes(changes) => history.add(&current, changes),
                Entry::Restore(restore) if restore.is_redo() => history.redo(&restore),
                Entry::Restore(restore) => history.undo(restore),
                _ => {}
            }
        }
        history
    }

    fn add(&mut self, turn: &TurnChanges, changes: Changes) {
        match self.standing.last_mut() {
            Some(last) if last.id == turn.id => last.changes.push(changes),
            _ => self.standing.push(TurnChanges { changes: vec![changes], ..turn.clone() }),
        }
    }

    fn undo(&mut self, restore: Restore) {
        let continued = self.undone.pop_if(|last| last.open_for == restore.undone);
        let mut undone = continued.unwrap_or_default();
        undone.changes.files.extend(restore.files);
        if restore.partial {
            undone.open_for = restore.undone;
        } else {
            undone.open_for.clear();
            let is_undone = |turn: &mut TurnChanges| restore.undone.contains(&turn.id);
            undone.turns = self.standing.extract_if(.., is_undone).collect();
        }
        self.undone.push(undone);
    }

    fn redo(&mut self, restore: &Restore) {
        if !restore.partial
            && let Some(undone) = self.undone.pop()
        {
            self.standing.extend(undone.turns);
        }
    }
}
