//! Sessions: naming, listing, locking, copying and deleting them.

use std::fs::{self, File, TryLockError};

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::Serialize;

use super::Store;
use crate::config::files;
use crate::protocol::{EntryId, Failure, FailureKind, Hash, Result};
use crate::text::{self, t};

const LONGEST_NAME: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SessionInfo {
    #[serde(skip)]
    pub key: i64,
    pub id: String,
    pub name: String,
    pub title: String,
    pub created: i64,
    pub updated: i64,
    #[serde(skip)]
    pub head: EntryId,
}

/// The right to write to a session. The system releases it when its holder dies.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // A child between fork and exec shares the file, and would keep the lock for a moment.
        _ = self.0.unlock();
    }
}

fn info(row: &Row) -> rusqlite::Result<SessionInfo> {
    Ok(SessionInfo {
        key: row.get("key")?,
        id: row.get("id")?,
        name: row.get("name")?,
        title: row.get("title")?,
        created: row.get("created")?,
        updated: row.get("updated")?,
        head: row.get("head")?,
    })
}

fn find(db: &Connection, name: &str) -> rusqlite::Result<Option<SessionInfo>> {
    db.query_row(
        "SELECT * FROM sessions WHERE name = ?1 OR id = ?1 ORDER BY name = ?1 DESC",
        [name],
        info,
    )
    .optional()
}

/// Adds a session under `wanted`, with a number after it if that is taken.
fn insert(db: &Connection, id: &str, wanted: &str, title: &str) -> rusqlite::Result<SessionInfo> {
    let mut name = wanted.to_owned();
    for number in 2.. {
        if find(db, &name)?.is_none() {
            break;
        }
        name = format!("{wanted}-{number}");
    }
    let sql = "INSERT INTO sessions (id, name, title, created, updated, head) VALUES (?1, ?2, ?3, ?4, ?4, 0) RETURNING *";
    db.query_row(sql, params![id, name, title, text::now()], info)
}

fn check_name(name: &str) -> Result<()> {
    let fits = !name.trim().is_empty()
        && name.chars().count() <= LONGEST_NAME
        && !name.contains(char::is_control);
    if fits { Ok(()) } else { Err(Failure::usage(t!("session.bad_name", limit = LONGEST_NAME))) }
}

impl Store {
    pub fn new_id() -> String {
        text::random_id(16)
    }

    /// Latest first.
    pub fn sessions(&self) -> Result<Vec<SessionInfo>> {
        self.read(|db| {
            db.prepare("SELECT * FROM sessions ORDER BY updated DESC, key DESC")?
                .query_map([], info)?
                .collect()
        })
    }

    pub fn latest(&self) -> Result<Option<SessionInfo>> {
        let sql = "SELECT * FROM sessions WHERE EXISTS (SELECT 1 FROM entries WHERE session = key) ORDER BY updated DESC, key DESC LIMIT 1";
        self.read(|db| db.query_row(sql, [], info).optional())
    }

    /// By name or by id.
    pub fn session(&self, name: &str) -> Result<SessionInfo> {
        self.read(|db| find(db, name))?
            .ok_or_else(|| Failure::usage(t!("session.unknown", name = name)))
    }

    pub fn find_or_create(&self, name: &str) -> Result<SessionInfo> {
        check_name(name)?;
        self.write(|db| find(db, name)?.map_or_else(|| insert(db, &Self::new_id(), name, ""), Ok))
    }

    pub fn create(&self, id: &str, wanted: &str) -> Result<SessionInfo> {
        self.write(|db| insert(db, id, wanted, ""))
    }

    pub fn rename(&self, session: &SessionInfo, name: &str) -> Result<()> {
        self.check_free(name)?;
        self.write(|db| {
            db.execute("UPDATE sessions SET name = ? WHERE key = ?", params![name, session.key])
        })
        .map(drop)
    }

    pub fn check_free(&self, name: &str) -> Result<()> {
        check_name(name)?;
        match self.read(|db| find(db, name))? {
            Some(_) => Err(Failure::usage(t!("session.name_taken", name = name))),
            None => Ok(()),
        }
    }

    /// A copy that goes its own way. Blobs are shared.
    pub fn fork(&self, session: &SessionInfo, name: Option<&str>) -> Result<SessionInfo> {
        name.map_or(Ok(()), |name| self.check_free(name))?;
        self.write(|db| copy(db, "main", session, name.unwrap_or(&session.name)))
    }

    /// A copy of another project's session.
    pub fn import(&self, from: &Store, session: &SessionInfo) -> Result<SessionInfo> {
        self.read(|db| db.execute("ATTACH ? AS other", [from.path.to_string_lossy()]))?;
        let copied = self.write(|db| {
            let blobs = "INSERT OR IGNORE INTO blobs SELECT hash, bytes FROM other.blobs JOIN other.blob_uses USING (hash) WHERE session = ?";
            db.execute(blobs, [session.key])?;
            copy(db, "other", session, &session.name)
        });
        self.read(|db| db.execute_batch("DETACH other"))?;
        copied
    }

    pub fn delete(&self, session: &SessionInfo) -> Result<()> {
        let _lock = self.lock(&session.id)?.ok_or_else(|| Self::in_use(session))?;
        self.write(|db| {
            for table in ["entries", "drafts", "blob_uses"] {
                db.execute(&format!("DELETE FROM {table} WHERE session = ?"), [session.key])?;
            }
            db.execute("DELETE FROM sessions WHERE key = ?", [session.key])?;
            db.execute("DELETE FROM blobs WHERE hash NOT IN (SELECT hash FROM blob_uses)", [])
        })?;
        _ = fs::remove_file(self.path.with_file_name("locks").join(lock_name(&session.id)));
        self.release_space()
    }

    /// Gives freed pages back to the file system, and leaves no deleted text in the write-ahead log.
    pub(super) fn release_space(&self) -> Result<()> {
        self.read(|db| {
            for pragma in ["PRAGMA incremental_vacuum", "PRAGMA wal_checkpoint(TRUNCATE)"] {
                db.prepare(pragma)?.query_map([], |_| Ok(()))?.collect::<rusqlite::Result<()>>()?;
            }
            Ok(())
        })
    }

    /// `None` while another holder is alive.
    pub fn lock(&self, id: &str) -> Result<Option<Lock>> {
        let file = self.lock_file(&lock_name(id))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(files::cannot_write(&self.path, error)),
        }
    }

    pub fn in_use(session: &SessionInfo) -> Failure {
        Failure::new(
            FailureKind::SessionInUse,
            t!("session.in_use", name = text::shell_word(&session.name)),
        )
    }
}

/// An id from a database is not trusted to be a file name.
fn lock_name(id: &str) -> String {
    Hash::of(id).short().to_owned()
}

fn copy(
    db: &Connection,
    schema: &str,
    session: &SessionInfo,
    wanted: &str,
) -> rusqlite::Result<SessionInfo> {
    let new = insert(db, &Store::new_id(), wanted, &session.title)?;
    let keys = [new.key, session.key];
    db.execute(&format!("INSERT INTO entries SELECT ?1, id, parent, time, type, body FROM {schema}.entries WHERE session = ?2"), keys)?;
    db.execute(
        &format!(
            "INSERT INTO blob_uses SELECT hash, ?1 FROM {schema}.blob_uses WHERE session = ?2"
        ),
        keys,
    )?;
    let head = format!(
        "UPDATE sessions SET head = (SELECT head FROM {schema}.sessions WHERE key = ?2) WHERE key = ?1 RETURNING *"
    );
    db.query_row(&head, keys, info)
}
