//! A session's entries: a tree that only grows, and whose current branch ends at the head.

use std::borrow::Cow;
use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::database::Store;
use super::drafts::clear_draft;
use super::error::damage;
use super::sessions::{IS_NO_CHILD, SessionInfo, is_stored};
use crate::protocol::{
    Blob, Entry, EntryId, EntryKind, Failure, FailureKind, Page, Record, Result, Word,
};
use crate::text::{self, t};

const TITLE_LENGTH: usize = 80;

/// What a row of `entries` holds.
enum Stored {
    Readable(Box<Record>),
    /// Sound JSON that is no entry of this version, as when a later one wrote it.
    Unreadable,
}

impl Store {
    /// Adds an entry under the head, and makes it the head. What comes back has its keys hidden.
    pub fn append(
        &self,
        session: &mut SessionInfo,
        mut entry: Entry,
        blobs: &[Blob],
    ) -> Result<Record> {
        let unstorable = |error: serde_json::Error| Failure::io(&self.path, error);
        let json = serde_json::to_string(&entry).map_err(unstorable)?;
        let kind = entry.kind().word();
        let body = self.secrets.hide(&json);
        if let Cow::Owned(hidden) = &body {
            entry = serde_json::from_str(hidden).map_err(unstorable)?;
        }
        let title = match &entry {
            Entry::User(prompt) if session.title.is_empty() => {
                text::one_line(prompt.typed(), TITLE_LENGTH)
            }
            _ => session.title.clone(),
        };
        let time = text::now();

        let id = self.write(|db| {
            if !is_stored(db, session)? {
                return Ok(None);
            }
            self.put_blobs(db, session.key, blobs)?;
            if matches!(entry, Entry::Assistant(_)) {
                clear_draft(db, session.key)?;
            }
            let id = next_id(db, session)?;
            db.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)")?
                .execute(params![session.key, id, session.head, time, kind, body])?;
            let update = "UPDATE sessions SET head = ?, updated = ?, title = ? WHERE key = ?";
            db.prepare_cached(update)?.execute(params![id, time, title, session.key])?;
            Ok(Some(id))
        })?;
        let Some(id) = id else {
            let message = t!("store.session_gone", name = session.name, path = self.path.display());
            return Err(Failure::new(FailureKind::Store, message));
        };
        tracing::debug!("session {} entry {id}: {kind}, {} bytes", session.id, body.len());
        session.head = id;
        session.updated = time;
        session.title = title;
        Ok(Record { id, time, entry })
    }

    /// Makes the entry before this one the head. What followed stays in the log.
    pub fn move_head_before(&self, session: &mut SessionInfo, id: EntryId) -> Result<()> {
        let sql = "UPDATE sessions
                   SET head = (SELECT parent FROM entries WHERE session = ?1 AND id = ?2)
                   WHERE key = ?1 RETURNING head";
        session.head = self.write(|db| db.query_row(sql, [session.key, id], |row| row.get(0)))?;
        Ok(())
    }

    /// The ids and types of the entries from the root down to `head`.
    pub fn branch(&self, session: &SessionInfo, head: EntryId) -> Result<Vec<(EntryId, String)>> {
        self.branch_end(session, head, usize::MAX)
    }

    /// Like `branch`, but only its last `limit` entries.
    fn branch_end(
        &self,
        session: &SessionInfo,
        head: EntryId,
        limit: usize,
    ) -> Result<Vec<(EntryId, String)>> {
        self.read(|db| {
            let mut select = db.prepare_cached(
                "SELECT id, parent, type FROM entries
                 WHERE session = ? AND id <= ? ORDER BY id DESC",
            )?;
            let mut rows = select.query([session.key, head])?;
            let mut branch = Vec::new();
            let mut wanted = head;
            while let Some(row) = rows.next()?
                && branch.len() < limit
            {
                // Where damage has taken the parent, the entry before it stands in.
                let id: EntryId = row.get(0)?;
                if id <= wanted {
                    wanted = row.get(1)?;
                    branch.push((id, row.get(2)?));
                }
            }
            branch.reverse();
            Ok(branch)
        })
    }

    /// An entry, or `None` if there is no such entry or this version cannot read it. One that
    /// cannot be read is named in a notice.
    pub fn record(&self, session: &SessionInfo, id: EntryId) -> Result<Option<Record>> {
        let stored = self.read(|db| {
            db.prepare_cached("SELECT time, body FROM entries WHERE session = ? AND id = ?")?
                .query_row([session.key, id], |row| parse_row(id, row))
                .optional()
        })?;
        match stored {
            Some(Stored::Readable(record)) => Ok(Some(*record)),
            Some(Stored::Unreadable) => {
                self.notices().add_unreadable_entry(&session.name, id);
                Ok(None)
            }
            None => Ok(None),
        }
    }

    /// Visits the current branch in order, one entry in memory at a time.
    pub fn visit(
        &self,
        session: &SessionInfo,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        for (id, _) in self.branch(session, session.head)? {
            if let Some(record) = self.record(session, id)? {
                visit(record)?;
            }
        }
        Ok(())
    }

    /// The entries of these kinds on every branch, oldest first.
    pub fn of_kinds(&self, session: &SessionInfo, kinds: &[EntryKind]) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        self.visit_kinds(session, kinds, |record| records.push(record))?;
        Ok(records)
    }

    /// Visits the same, one entry in memory at a time.
    pub fn visit_kinds(
        &self,
        session: &SessionInfo,
        kinds: &[EntryKind],
        mut visit: impl FnMut(Record),
    ) -> Result<()> {
        let all: Vec<(EntryId, String)> = self.read(|db| {
            db.prepare_cached("SELECT id, type FROM entries WHERE session = ? ORDER BY id")?
                .query_map([session.key], |row| row.try_into())?
                .collect()
        })?;
        for (id, kind) in all {
            if kinds.iter().any(|wanted| wanted.word() == kind)
                && let Some(record) = self.record(session, id)?
            {
                visit(record);
            }
        }
        Ok(())
    }

    /// What the other sessions have changed and undone since this time, oldest first. Only those
    /// count whose folder is wanted.
    pub fn changes_of_others(
        &self,
        own: &SessionInfo,
        since: i64,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<Vec<Record>> {
        let others: Vec<SessionInfo> = self.read(|db| {
            // A subagent logs its own changes only where it works on a copy.
            db.prepare_cached(&format!(
                "SELECT * FROM sessions WHERE updated >= ? AND key != ? AND {IS_NO_CHILD}"
            ))?
            .query_map([since, own.key], SessionInfo::from_row)?
            .collect()
        })?;
        let mut records = Vec::new();
        for other in others.iter().filter(|other| other.folder.as_deref().is_some_and(&is_wanted)) {
            // A fork holds copies of entries from before it was made.
            let ids: Vec<EntryId> = self.read(|db| {
                db.prepare_cached(
                    "SELECT id FROM entries
                     WHERE session = ? AND type IN ('changes', 'restore') AND time >= ?",
                )?
                .query_map([other.key, since.max(other.created)], |row| row.get(0))?
                .collect()
            })?;
            for id in ids {
                records.extend(self.record(other, id)?);
            }
        }
        records.sort_by_key(|record| record.time);
        Ok(records)
    }

    /// Up to `size` entries of the branch that ends at `last`, and the id that comes before them.
    /// Undo's entries are left out, since they are large and no front end shows them.
    pub fn page(
        &self,
        session: &SessionInfo,
        last: EntryId,
        size: usize,
    ) -> Result<(Page, EntryId)> {
        let mut branch = self.branch_end(session, last, size + 1)?;
        let before = if branch.len() > size { branch.remove(0).0 } else { 0 };
        let mut records = Vec::new();
        for (id, kind) in branch {
            if ![EntryKind::Changes.word(), EntryKind::Restore.word()].contains(&kind.as_str())
                && let Some(record) = self.record(session, id)?
            {
                records.push(record);
            }
        }
        Ok((Page { records, more: before > 0 }, before))
    }
}

/// The id for a new entry. It is above the head's too, since damage may have taken that entry.
fn next_id(db: &Connection, session: &SessionInfo) -> rusqlite::Result<EntryId> {
    let last: Option<EntryId> = db
        .prepare_cached("SELECT max(id) FROM entries WHERE session = ?")?
        .query_row([session.key], |row| row.get(0))?;
    Ok(last.unwrap_or(0).max(session.head) + 1)
}

/// Reads a row of time and body. A body that is not JSON is damage, and leads to a repair.
fn parse_row(id: EntryId, row: &Row) -> rusqlite::Result<Stored> {
    match serde_json::from_slice(row.get_ref(1)?.as_bytes()?) {
        Ok(entry) => Ok(Stored::Readable(Box::new(Record { id, time: row.get(0)?, entry }))),
        Err(error) if error.is_data() => Ok(Stored::Unreadable),
        Err(_) => Err(damage()),
    }
}
