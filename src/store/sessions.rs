//! Sessions: creating, naming, listing, locking and deleting them.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use bstr::ByteVec;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::Serialize;

use super::database::{Store, in_transaction, release_pages};
use crate::config::{PromptFile, files};
use crate::protocol::{Entry, EntryId, EntryKind, Failure, FailureKind, Hash, Result};
use crate::sys::LogErr;
use crate::sys::files::stat_of_open;
use crate::text::{self, t};

const LONGEST_NAME: usize = 100;
/// Leaves out the sessions of subagents, whose ids are `PARENT/OWN`.
pub(super) const IS_NO_CHILD: &str = "instr(id, '/') = 0";

/// A session's row, and what `sessions list --json` prints.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SessionInfo {
    /// What the other tables of this database know the session by.
    #[serde(skip)]
    pub key: i64,
    /// Random, and never changed.
    pub id: String,
    /// What the user calls it. No two sessions of a database share one.
    pub name: String,
    /// The start of its first prompt.
    pub title: String,
    /// Milliseconds since 1970, as is `updated`.
    pub created: i64,
    pub updated: i64,
    /// The last entry of the current branch, or 0.
    #[serde(skip)]
    pub head: EntryId,
    /// The workspace in which it last ran, if that is known.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
}

impl SessionInfo {
    pub(super) fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let folder: Option<Vec<u8>> = row.get("folder")?;
        Ok(Self {
            key: row.get("key")?,
            id: row.get("id")?,
            name: row.get("name")?,
            title: row.get("title")?,
            created: row.get("created")?,
            updated: row.get("updated")?,
            head: row.get("head")?,
            folder: folder.map(ByteVec::into_path_buf_lossy),
        })
    }
}

/// The right to write to a session. The system releases it when its holder dies.
pub struct Lock(File);

impl Lock {
    /// Whether its file has been removed, so that it keeps nobody out.
    pub fn is_lost(&self) -> bool {
        stat_of_open(&self.0).is_ok_and(|file| file.links == 0)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child between fork and exec shares the file, and would keep the lock for a moment.
        self.0.unlock().log_err();
    }
}

impl Store {
    pub fn new_id() -> String {
        text::random_id(16)
    }

    /// The id for the session of a subagent. It is also that session's name.
    pub fn new_child_id(parent: &SessionInfo) -> String {
        format!("{}/{}", parent.id, text::random_id(8))
    }

    /// The sessions of this one's subagents, the oldest first.
    pub fn children(&self, parent: &SessionInfo) -> Result<Vec<SessionInfo>> {
        let sql = "SELECT * FROM sessions WHERE id > ?1 || '/' AND id < ?1 || '0' ORDER BY key";
        self.read(|db| db.prepare(sql)?.query_map([&parent.id], SessionInfo::from_row)?.collect())
    }

    /// Every session but those of subagents, the latest first.
    pub fn sessions(&self) -> Result<Vec<SessionInfo>> {
        let mut sessions = self.sessions_and_children()?;
        sessions.retain(|session| !session.id.contains('/'));
        Ok(sessions)
    }

    pub(super) fn sessions_and_children(&self) -> Result<Vec<SessionInfo>> {
        self.read(|db| {
            db.prepare("SELECT * FROM sessions ORDER BY updated DESC, key DESC")?
                .query_map([], SessionInfo::from_row)?
                .collect()
        })
    }

    /// The session with this name or id.
    pub fn session(&self, name: &str) -> Result<SessionInfo> {
        self.find(name)?.ok_or_else(|| Failure::usage(t!("session.unknown", name = name)))
    }

    /// Like `session`, where it is no failure that there is none.
    pub fn find(&self, name: &str) -> Result<Option<SessionInfo>> {
        self.read(|db| find(db, name))
    }

    pub fn with_id(&self, id: &str) -> Result<Option<SessionInfo>> {
        let sql = "SELECT * FROM sessions WHERE id = ?";
        self.read(|db| db.query_row(sql, [id], SessionInfo::from_row).optional())
    }

    pub fn find_or_create(&self, name: &str) -> Result<SessionInfo> {
        check_name(name)?;
        self.write(|db| match find(db, name)? {
            Some(session) => Ok(session),
            None => insert(db, &self.empty_session(&Self::new_id(), name)),
        })
    }

    /// A new session called `wanted`, with a number after that if it is taken.
    pub fn create(&self, id: &str, wanted: &str) -> Result<SessionInfo> {
        self.write(|db| insert(db, &self.empty_session(id, wanted)))
    }

    fn empty_session(&self, id: &str, name: &str) -> SessionInfo {
        let now = text::now();
        SessionInfo {
            id: id.to_owned(),
            name: name.to_owned(),
            created: now,
            updated: now,
            folder: self.workspace.clone(),
            ..SessionInfo::default()
        }
    }

    pub fn rename(&self, session: &SessionInfo, name: &str) -> Result<()> {
        self.check_free(name)?;
        let sql = "UPDATE sessions SET name = ? WHERE key = ?";
        self.write(|db| db.execute(sql, params![name, session.key]))?;
        Ok(())
    }

    /// Fails unless `name` is a fit name that no session has.
    pub fn check_free(&self, name: &str) -> Result<()> {
        check_name(name)?;
        match self.read(|db| find(db, name))? {
            Some(_) => Err(Failure::usage(t!("session.name_taken", name = name))),
            None => Ok(()),
        }
    }

    /// Deletes a session, and its prompts from those that the composer recalls.
    pub fn delete_with_prompts(&self, session: &SessionInfo, file: &PromptFile) -> Result<()> {
        let mut prompts = HashSet::new();
        for record in self.of_kinds(session, &[EntryKind::User])? {
            if let Entry::User(prompt) = record.entry {
                prompts.insert(prompt.typed().trim().to_owned());
            }
        }
        self.delete(session)?;
        file.forget(&session.id, &prompts)
    }

    /// Deletes a session that nobody has open, and leaves none of its text in the file.
    pub(super) fn delete(&self, session: &SessionInfo) -> Result<()> {
        let Some(_lock) = self.lock(&session.id)? else { return Err(Self::in_use(session)) };
        self.delete_locked(&[self.children(session)?, vec![session.clone()]].concat())?;
        self.shrink(release_pages)
    }

    /// Deletes sessions whose locks the caller holds, and the blobs that only they used.
    pub(super) fn delete_locked(&self, sessions: &[SessionInfo]) -> Result<()> {
        self.shrink(|db| in_transaction(db, |db| delete_rows(db, sessions)))?;
        for session in sessions {
            fs::remove_file(self.locks_folder().join(lock_name(&session.id))).log_err();
        }
        Ok(())
    }

    /// Takes a session's lock. `None` while another holder is alive.
    pub fn lock(&self, id: &str) -> Result<Option<Lock>> {
        let file = self.open_lock_file(&lock_name(id))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(files::cannot_write(&self.path, error)),
        }
    }

    /// The failure for a session whose lock someone else holds.
    pub fn in_use(session: &SessionInfo) -> Failure {
        let message = t!("session.in_use", name = text::shell_word(&session.name));
        Failure::new(FailureKind::SessionInUse, message)
    }
}

fn delete_rows(db: &Connection, sessions: &[SessionInfo]) -> rusqlite::Result<()> {
    for session in sessions {
        for table in ["entries", "drafts", "blob_uses"] {
            db.execute(&format!("DELETE FROM {table} WHERE session = ?"), [session.key])?;
        }
        db.execute("DELETE FROM sessions WHERE key = ?", [session.key])?;
    }
    db.execute("DELETE FROM blobs WHERE hash NOT IN (SELECT hash FROM blob_uses)", [])?;
    Ok(())
}

/// Whether the session's key is still its own. In a database that has taken the place of a removed
/// one, it is nobody's or another session's. A repair may have given the session another id.
pub(super) fn is_stored(db: &Connection, session: &SessionInfo) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM sessions WHERE key = ? AND id IN (?, 'recovered-' || key)")?
        .exists(params![session.key, session.id])
}

/// The session with this name, or else with this id.
pub(super) fn find(db: &Connection, name: &str) -> rusqlite::Result<Option<SessionInfo>> {
    let sql = "SELECT * FROM main.sessions WHERE name = ?1 OR id = ?1 ORDER BY name = ?1 DESC";
    db.query_row(sql, [name], SessionInfo::from_row).optional()
}

/// Adds a row like `session` under a new key, with a number after its name if that is taken.
pub(super) fn insert(db: &Connection, session: &SessionInfo) -> rusqlite::Result<SessionInfo> {
    let mut name = session.name.clone();
    let mut number = 1;
    while find(db, &name)?.is_some() {
        number += 1;
        name = format!("{}-{number}", session.name);
    }
    let SessionInfo { id, title, created, updated, head, .. } = session;
    let folder = session.folder.as_deref().map(folder_bytes);
    db.query_row(
        "INSERT INTO main.sessions (id, name, title, created, updated, head, folder)
         VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING *",
        params![id, name, title, created, updated, head, folder],
        SessionInfo::from_row,
    )
}

/// A folder as its column holds it.
pub(super) fn folder_bytes(folder: &Path) -> &[u8] {
    folder.as_os_str().as_encoded_bytes()
}

fn check_name(name: &str) -> Result<()> {
    let fits = !name.trim().is_empty()
        && name.chars().count() <= LONGEST_NAME
        && !name.contains(char::is_control);
    if fits { Ok(()) } else { Err(Failure::usage(t!("session.bad_name", limit = LONGEST_NAME))) }
}

/// The name of a session's lock file. An id from a database is not trusted to be a file name.
fn lock_name(id: &str) -> String {
    Hash::of(id).short().to_owned()
}
