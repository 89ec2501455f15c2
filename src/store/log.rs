//! A session's entries, the answer in flight, and blobs.

use std::borrow::Cow;

use rusqlite::{Connection, OptionalExtension, params};

use super::database::Store;
use super::error::damage;
use super::sessions::SessionInfo;
use crate::protocol::{Blob, Entry, EntryId, Failure, Hash, Page, Record, Reply, Result};
use crate::text;

/// An entry that holds every word of a query.
pub struct Hit {
    pub id: EntryId,
    pub kind: String,
    pub snippet: String,
}

impl Store {
    /// Adds an entry under the head, and makes it the head. What comes back has its keys hidden.
    pub fn append(
        &self,
        session: &mut SessionInfo,
        entry: Entry,
        blobs: &[Blob],
    ) -> Result<Record> {
        let unstorable = |error: serde_json::Error| Failure::io(&self.path, error);
        let raw = serde_json::to_string(&entry).map_err(unstorable)?;
        let body = self.secrets.hide(&raw);
        let entry = if let Cow::Owned(hidden) = &body {
            serde_json::from_str(hidden).map_err(unstorable)?
        } else {
            entry
        };
        let title = match &entry {
            Entry::User(prompt) if session.title.is_empty() => text::one_line(&prompt.text, 80),
            _ => session.title.clone(),
        };
        // serde writes the tag first: `{"type":"user",…`.
        let kind = body.split('"').nth(3).unwrap_or_default();
        let (key, time) = (session.key, text::now());
        let id = self.write(|db| {
            for blob in blobs {
                self.put_blob(db, key, blob)?;
            }
            if matches!(entry, Entry::Assistant(_)) {
                clear_draft(db, key)?;
            }
            let last: Option<EntryId> = db
                .prepare_cached("SELECT max(id) FROM entries WHERE session = ?")?
                .query_row([key], |row| row.get(0))?;
            let id = last.unwrap_or(0).max(session.head) + 1;
            db.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)")?
                .execute(params![key, id, session.head, time, kind, body])?;
            db.prepare_cached(
                "UPDATE sessions SET head = ?, updated = ?, title = ? WHERE key = ?",
            )?
            .execute(params![id, time, title, key])?;
            Ok(id)
        })?;
        tracing::debug!("session {} entry {id}: {kind}, {} bytes", session.id, body.len());
        (session.head, session.updated, session.title) = (id, time, title);
        Ok(Record { id, time, entry })
    }

    /// The ids and types of the entries from the root down to `head`.
    pub fn branch(&self, session: &SessionInfo, head: EntryId) -> Result<Vec<(EntryId, String)>> {
        self.branch_end(session, head, usize::MAX)
    }

    fn branch_end(
        &self,
        session: &SessionInfo,
        head: EntryId,
        limit: usize,
    ) -> Result<Vec<(EntryId, String)>> {
        self.read(|db| {
            let mut select = db.prepare_cached("SELECT id, parent, type FROM entries WHERE session = ? AND id <= ? ORDER BY id DESC")?;
            let mut rows = select.query([session.key, head])?;
            let (mut branch, mut wanted) = (Vec::new(), head);
            while let Some(row) = rows.next()? && branch.len() < limit {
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

    /// `None` if there is no such entry, or its type is unknown to this version.
    pub fn record(&self, session: &SessionInfo, id: EntryId) -> Result<Option<Record>> {
        self.read(|db| {
            let mut select =
                db.prepare_cached("SELECT time, body FROM entries WHERE session = ? AND id = ?")?;
            let found = select.query_row([session.key, id], |row| {
                match serde_json::from_slice(row.get_ref(1)?.as_bytes()?) {
                    Ok(entry) => Ok(Some(Record { id, time: row.get(0)?, entry })),
                    Err(error) if error.is_data() => Ok(None),
                    Err(_) => Err(damage()),
                }
            });
            found.optional().map(Option::flatten)
        })
    }

    /// Visits the current branch in order, one entry in memory at a time.
    pub fn visit(
        &self,
        session: &SessionInfo,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        for (id, _) in self.branch(session, session.head)? {
            self.record(session, id)?.map_or(Ok(()), &mut visit)?;
        }
        Ok(())
    }

    /// The entries of these types on every branch, oldest first.
    pub fn of_types(&self, session: &SessionInfo, types: &[&str]) -> Result<Vec<Record>> {
        let all: Vec<(EntryId, String)> = self.read(|db| {
            db.prepare_cached("SELECT id, type FROM entries WHERE session = ? ORDER BY id")?
                .query_map([session.key], |row| row.try_into())?
                .collect()
        })?;
        let wanted = all.into_iter().filter(|(_, kind)| types.contains(&kind.as_str()));
        wanted.filter_map(|(id, _)| self.record(session, id).transpose()).collect()
    }

    /// Makes the entry before this one the head. What followed stays in the log.
    pub fn move_head_before(&self, session: &mut SessionInfo, id: EntryId) -> Result<()> {
        let sql = "UPDATE sessions SET head = (SELECT parent FROM entries WHERE session = ?1 AND id = ?2) WHERE key = ?1 RETURNING head";
        session.head = self.write(|db| db.query_row(sql, [session.key, id], |row| row.get(0)))?;
        Ok(())
    }

    /// Up to `size` entries of the branch that ends at `last`, and the id that comes before them.
    pub fn page(
        &self,
        session: &SessionInfo,
        last: EntryId,
        size: usize,
    ) -> Result<(Page, EntryId)> {
        let mut branch = self.branch_end(session, last, size + 1)?;
        let before = if branch.len() > size { branch.remove(0).0 } else { 0 };
        let records = branch.iter().filter_map(|(id, _)| self.record(session, *id).transpose());
        Ok((Page { records: records.collect::<Result<_>>()?, more: before > 0 }, before))
    }

    /// Latest first. A scan needs no index to keep in step, and no word boundaries in Chinese.
    pub fn search(&self, session: &SessionInfo, query: &str, limit: usize) -> Result<Vec<Hit>> {
        let words: Vec<String> = query.split_whitespace().map(str::to_lowercase).collect();
        let mut hits = Vec::new();
        for (id, kind) in self.branch(session, session.head)?.into_iter().rev() {
            let text = self
                .record(session, id)?
                .map(|record| searchable(&record.entry))
                .unwrap_or_default();
            let lower = text.to_lowercase();
            if !words.is_empty() && words.iter().all(|word| lower.contains(word)) {
                hits.push(Hit { id, kind, snippet: snippet(&text, &words) });
            }
            if hits.len() == limit {
                break;
            }
        }
        Ok(hits)
    }

    pub fn add_to_draft(&self, session: &SessionInfo, text: &str, reasoning: &str) -> Result<()> {
        let values = params![session.key, self.secrets.hide(text), self.secrets.hide(reasoning)];
        self.write(|db| db.prepare_cached("INSERT INTO drafts VALUES (?, ?, ?)")?.execute(values))
            .map(drop)
    }

    pub fn discard_draft(&self, session: &SessionInfo) -> Result<()> {
        self.write(|db| clear_draft(db, session.key))
    }

    /// The answer that never finished, if there is one.
    pub fn draft(&self, session: &SessionInfo) -> Result<Option<Reply>> {
        let (text, reasoning): (String, String) = self.read(|db| {
            let mut select =
                db.prepare("SELECT text, reasoning FROM drafts WHERE session = ? ORDER BY rowid")?;
            select
                .query_map([session.key], |row| {
                    Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?))
                })?
                .collect()
        })?;
        Ok(Reply::interrupted(text, reasoning))
    }

    pub fn keep(&self, session: &SessionInfo, blob: &Blob) -> Result<()> {
        // A blob that filled the disk must give the space back, or nothing more could be logged.
        self.write(|db| self.put_blob(db, session.key, blob))
            .inspect_err(|_| _ = self.release_space())
    }

    fn put_blob(&self, db: &Connection, session: i64, blob: &Blob) -> rusqlite::Result<()> {
        if !db.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([&blob.hash.0])? {
            let hidden = self.secrets.hide_bytes(&blob.bytes);
            db.prepare_cached("INSERT INTO blobs VALUES (?, ?)")?
                .execute(params![blob.hash.0, hidden.as_ref()])?;
        }
        db.prepare_cached("INSERT OR IGNORE INTO blob_uses VALUES (?, ?)")?
            .execute(params![blob.hash.0, session])
            .map(drop)
    }

    /// A blob as it may be shown, with keys hidden.
    pub fn blob(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        self.read(|db| {
            db.prepare_cached("SELECT bytes FROM blobs WHERE hash = ?")?
                .query_row([&hash.0], |row| row.get(0))
                .optional()
        })
    }

    /// A blob byte for byte as it was given, or nothing.
    pub fn exact_blob(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        Ok(self.blob(hash)?.and_then(|stored| {
            let revealed = self.secrets.reveal_bytes(&stored).into_owned();
            [revealed, stored].into_iter().find(|bytes| Hash::of(bytes) == *hash)
        }))
    }
}

fn clear_draft(db: &Connection, session: i64) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM drafts WHERE session = ?")?.execute([session]).map(drop)
}

fn searchable(entry: &Entry) -> String {
    let parts: Vec<&str> = match entry {
        Entry::User(prompt) => [&prompt.text]
            .into_iter()
            .chain(prompt.attachments.iter().map(|file| &file.text))
            .map(String::as_str)
            .collect(),
        Entry::Assistant(reply) => [&reply.text, &reply.reasoning]
            .into_iter()
            .chain(reply.calls.iter().map(|call| &call.arguments))
            .map(String::as_str)
            .collect(),
        Entry::ToolResult(result) => vec![&result.output],
        _ => Vec::new(),
    };
    parts.join("\n")
}

/// The line with the most of the words, from a little before the first of them.
fn snippet(text: &str, words: &[String]) -> String {
    let score = |line: &&str| {
        let lower = line.to_lowercase();
        words.iter().filter(|word| lower.contains(*word)).count()
    };
    let line = text.lines().rev().max_by_key(score).unwrap_or_default();
    let lower = line.to_lowercase();
    let first = words.iter().filter_map(|word| lower.find(word)).min().unwrap_or(0);
    text::one_line(&line[line.floor_char_boundary(first.saturating_sub(60))..], 200)
}
