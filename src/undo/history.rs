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

/// A session's changes to files and to its repository.
#[derive(Default)]
pub struct History {
    /// Oldest first.
    pub standing: Vec<TurnChanges>,
    /// The last is the next to redo.
    pub undone: Vec<Undone>,
    /// The latest turn, without its changes.
    current: TurnChanges,
}

/// One undo, which a redo can take back in its turn.
#[derive(Default)]
pub struct Undone {
    pub changes: Changes,
    /// The turns that it took back.
    turns: Vec<TurnChanges>,
    /// Until it is complete, the prompts that it is about.
    open_for: Vec<EntryId>,
    /// It left what those turns did to git, and no turn has changed anything since.
    git_left: bool,
    is_being_redone: bool,
}

impl History {
    pub fn read(log: &Log) -> Result<Self> {
        let kinds = [EntryKind::User, EntryKind::Changes, EntryKind::Restore];
        let mut history = Self::default();
        log.store.visit_kinds(&log.session(), &kinds, |record| history.apply(record))?;
        Ok(history)
    }

    /// The turns whose files have just been undone and whose changes to git stand, oldest first.
    pub fn with_git_left(&self) -> Vec<&TurnChanges> {
        let latest = self.undone.iter().rev().take_while(|undone| undone.git_left);
        latest.flat_map(|undone| &undone.turns).collect()
    }

    pub(super) fn apply(&mut self, record: Record) {
        match record.entry {
            Entry::User(prompt) if !prompt.steering => {
                self.current = TurnChanges {
                    id: record.id,
                    prompt: prompt.typed().to_owned(),
                    changes: Vec::new(),
                };
            }
            Entry::Changes(changes) => self.add(changes),
            Entry::Restore(restore) if restore.is_redo() => self.redo(&restore),
            Entry::Restore(restore) => self.undo(restore),
            _ => {}
        }
    }

    fn add(&mut self, changes: Changes) {
        if let Some(latest) = self.undone.last_mut() {
            latest.git_left = false;
        }
        match self.standing.last_mut() {
            Some(last) if last.id == self.current.id => last.changes.push(changes),
            _ => self.standing.push(TurnChanges { changes: vec![changes], ..self.current.clone() }),
        }
    }

    fn undo(&mut self, restore: Restore) {
        self.undone.pop_if(|last| last.is_being_redone);
        let continued = self.undone.pop_if(|last| last.open_for == restore.undone);
        let mut undone = continued.unwrap_or_default();
        undone.changes.files.extend(restore.files);
        undone.changes.moves.extend(restore.moves);
        undone.changes.git.extend(restore.git);
        if restore.partial {
            undone.open_for = restore.undone;
        } else {
            undone.open_for.clear();
            undone.git_left = restore.git_left;
            undone.turns = match restore.last_batches {
                Some(count) => self.split_off_batches(count).into_iter().collect(),
                None => {
                    let is_undone = |turn: &mut TurnChanges| restore.undone.contains(&turn.id);
                    self.standing.extract_if(.., is_undone).collect()
                }
            };
        }
        self.undone.push(undone);
    }

    fn split_off_batches(&mut self, count: usize) -> Option<TurnChanges> {
        let turn = self.standing.last_mut()?;
        let changes = turn.changes.split_off(turn.changes.len().saturating_sub(count));
        Some(TurnChanges { id: turn.id, prompt: turn.prompt.clone(), changes })
    }

    fn redo(&mut self, restore: &Restore) {
        // From its first step on, the turns stand again and can be undone.
        if let Some(undone) = self.undone.last_mut() {
            undone.is_being_redone = true;
            for turn in undone.turns.drain(..) {
                match self.standing.iter_mut().find(|standing| standing.id == turn.id) {
                    Some(rest) => rest.changes.extend(turn.changes),
                    None => self.standing.push(turn),
                }
            }
        }
        if !restore.partial {
            self.undone.pop();
        }
    }
}
