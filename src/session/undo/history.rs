//! Which turns' changes stand, and which have been taken back.
//!
//! Files have one history, in the order of time, however the conversation has branched.

use crate::journal::Journal;
use crate::protocol::{Changes, Entry, EntryId, Restore, Result};

#[derive(Clone, Default)]
pub struct Turn {
    /// Its prompt's.
    pub id: EntryId,
    pub prompt: String,
    pub changes: Vec<Changes>,
}

#[derive(Default)]
pub struct History {
    /// Oldest first.
    pub standing: Vec<Turn>,
    /// The last is the next to redo.
    pub undone: Vec<Undo>,
}

#[derive(Default)]
pub struct Undo {
    pub changes: Changes,
    /// The turns that it took back.
    turns: Vec<Turn>,
    /// Until it is complete, the prompts that it is about.
    open_for: Vec<EntryId>,
}

impl History {
    pub fn read(journal: &Journal) -> Result<Self> {
        let (mut history, mut current) = (Self::default(), Turn::default());
        for record in journal.store.of_types(&journal.session(), &["user", "changes", "restore"])? {
            match record.entry {
                Entry::User(prompt) if !prompt.steering => {
                    current = Turn { id: record.id, prompt: prompt.text, changes: Vec::new() }
                }
                Entry::Changes(changes) => {
                    if history.standing.last().is_none_or(|turn| turn.id != current.id) {
                        history.standing.push(current.clone());
                    }
                    history
                        .standing
                        .last_mut()
                        .into_iter()
                        .for_each(|turn| turn.changes.push(changes.clone()));
                }
                Entry::Restore(Restore { undone, partial: true, .. }) if undone.is_empty() => {}
                Entry::Restore(Restore { undone, .. }) if undone.is_empty() => {
                    history
                        .standing
                        .extend(history.undone.pop().into_iter().flat_map(|undo| undo.turns));
                }
                Entry::Restore(Restore { undone, files, partial }) => {
                    let mut undo =
                        history.undone.pop_if(|last| last.open_for == undone).unwrap_or_default();
                    undo.changes.files.extend(files);
                    if partial {
                        undo.open_for = undone;
                    } else {
                        undo.open_for.clear();
                        undo.turns = history
                            .standing
                            .extract_if(.., |turn| undone.contains(&turn.id))
                            .collect();
                    }
                    history.undone.push(undo);
                }
                _ => {}
            }
        }
        Ok(history)
    }
}
