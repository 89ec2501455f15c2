//! Moving what a linked worktree has in a database of its own into its repository's.
//!
//! SQLite cannot commit to two files at once, so each piece is copied, synced, and only then
//! deleted. Copying passes over what is already there, so a merge that was cut short can simply
//! run again. A session that is open elsewhere stays where it is until a later start.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Transaction};

use super::copy::{Origin, copy, read_session};
use super::database::Store;
use super::memories::MemoryRow;
use super::projects::Project;
use super::sessions::{SessionInfo, find};
use crate::protocol::{Notice, Result};
use crate::text::t;

/// How many sessions are moved in one transaction. Each holds a lock file open meanwhile.
const BATCH: usize = 64;

impl Store {
    /// Takes in a worktree's database. A failure becomes a notice, since this one is still usable.
    pub(super) fn merge(&self, worktree: &Project) {
        if let Err(cause) = self.try_merge(worktree) {
            let root = worktree.root.display();
            let message = t!("store.merge_failed", worktree = root, cause = cause);
            self.notify(Notice::new("store_merge_failed", message));
        }
    }

    fn try_merge(&self, worktree: &Project) -> Result<()> {
        let _one_at_a_time = self.wait_for_lock("merge")?;
        if !worktree.database.exists() {
            // Another process has merged it meanwhile.
            return Ok(());
        }
        let old = Store::open_at(worktree.database.clone(), self.secrets.clone())?;
        let moved = self.move_everything(&old, &worktree.root);
        for notice in old.take_notices() {
            self.notify(notice);
        }
        moved?;
        old.release_space()?;
        old.remove_if_empty()
    }

    fn move_everything(&self, old: &Store, worktree: &Path) -> Result<()> {
        // Damage is repaired first, since a copy would take it for this database's own.
        old.check()?;
        self.move_memories(old)?;
        for batch in old.sessions_and_children()?.chunks(BATCH) {
            self.move_sessions(old, batch, worktree)?;
        }
        Ok(())
    }

    fn move_memories(&self, old: &Store) -> Result<()> {
        // They stay unparsed, so that none is dropped.
        let memories = old.memory_rows()?;
        self.write_durably(old, |db| {
            for memory in &memories {
                copy_memory(db, memory)?;
            }
            Ok(())
        })?;
        old.write(|db| {
            for MemoryRow { id, body } in &memories {
                db.execute("DELETE FROM memories WHERE id = ? AND body = ?", [id, body])?;
            }
            Ok(())
        })
    }

    fn move_sessions(&self, old: &Store, batch: &[SessionInfo], worktree: &Path) -> Result<()> {
        let mut locks = Vec::new();
        let mut sessions = Vec::new();
        for session in batch {
            if let Some(lock) = old.lock(&session.id)? {
                locks.push(lock);
                sessions.push(session.clone());
            }
        }
        let renames = self.write_durably(old, |db| {
            let mut renames = Vec::new();
            for session in &sessions {
                if let Some(copied) = copy_session(db, session.key, worktree)?
                    && copied.name != session.name
                {
                    renames.push(renamed(&session.name, &copied.name, worktree));
                }
            }
            Ok(renames)
        })?;
        for notice in renames {
            self.notify(notice);
        }
        old.delete_locked(&sessions)
    }

    /// Like `write_from`, and the commit is on the disk when this returns.
    fn write_durably<T>(
        &self,
        from: &Store,
        work: impl FnMut(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.maintain(|db| db.pragma_update(None, "synchronous", "FULL"))?;
        let outcome = self.write_from(from, work);
        self.maintain(|db| db.pragma_update(None, "synchronous", "NORMAL"))?;
        outcome
    }
}

fn renamed(name: &str, new_name: &str, worktree: &Path) -> Notice {
    let root = worktree.display();
    let message = t!("store.merge_renamed", name = name, new_name = new_name, worktree = root);
    Notice::new("session_renamed", message)
}

/// Copies a memory unless it is there already. If another has its id, it gets a numbered one.
fn copy_memory(db: &Connection, memory: &MemoryRow) -> rusqlite::Result<()> {
    let mut id = memory.id.clone();
    let mut body = memory.body.clone();
    for number in 2.. {
        let select = "SELECT body FROM main.memories WHERE id = ?";
        let present: Option<String> = db.query_row(select, [&id], |row| row.get(0)).optional()?;
        match present {
            None => break,
            Some(present) if present == body => return Ok(()),
            Some(_) => {}
        }
        id = format!("{}-{number}", memory.id);
        let with_id = "SELECT iif(json_valid(?1), json_set(?1, '$.id', ?2), ?1)";
        body = db.query_row(with_id, [&body, &id], |row| row.get(0))?;
    }
    db.execute("INSERT INTO main.memories VALUES (?, ?)", [&id, &body])?;
    Ok(())
}

/// Copies a session with its unfinished answer, or returns `None` if it is there already.
///
/// It keeps its id, unless one that went another way has it, as when the database was once copied
/// into the worktree. Then it gets a numbered one.
fn copy_session(
    db: &Connection,
    key: i64,
    worktree: &Path,
) -> rusqlite::Result<Option<SessionInfo>> {
    let mut session = read_session(db, Origin::Other, key)?;
    let first_id = session.id.clone();
    let mut number = 1;
    while let Some(present) = find(db, &session.id)? {
        if has_every_entry(db, present.key, key)? {
            return Ok(None);
        }
        number += 1;
        session.id = format!("{first_id}-{number}");
    }
    // Whatever its log says, it ran in this worktree, which may have had another name then.
    if !session.folder.as_ref().is_some_and(|folder| folder.starts_with(worktree)) {
        session.folder = Some(worktree.to_owned());
    }
    let copied = copy(db, Origin::Other, &session)?;
    db.execute(
        "INSERT INTO main.drafts
         SELECT ?1, text, reasoning FROM other.drafts WHERE session = ?2 ORDER BY rowid",
        [copied.key, key],
    )?;
    Ok(Some(copied))
}

/// Whether a session of this database holds all the entries of one in the other.
fn has_every_entry(db: &Connection, own_key: i64, other_key: i64) -> rusqlite::Result<bool> {
    let mut missing = db.prepare(
        "SELECT 1 FROM other.entries AS theirs WHERE session = ?2 AND NOT EXISTS (
             SELECT 1 FROM main.entries AS ours
             WHERE ours.session = ?1 AND ours.id = theirs.id AND ours.body = theirs.body
         )",
    )?;
    Ok(!missing.exists([own_key, other_key])?)
}
