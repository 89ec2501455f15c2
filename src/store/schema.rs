//! The tables, and the steps that bring an older database up to date.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};

use super::error::StoreError;
use crate::config::files;
use crate::protocol::{Failure, FailureKind};
use crate::sys::disk::is_on_network;
use crate::sys::files::with_mode;
use crate::text::t;

type Migration = fn(&Connection) -> rusqlite::Result<()>;

/// A database's format version is the number of these that it has had. Only ever append.
const MIGRATIONS: [Migration; 3] = [create_tables, add_session_folders, add_blob_encodings];

const FIRST_TABLES: &str = "
    CREATE TABLE sessions (
        key     INTEGER PRIMARY KEY AUTOINCREMENT,
        id      TEXT NOT NULL UNIQUE,
        name    TEXT NOT NULL UNIQUE,
        title   TEXT NOT NULL,
        created INTEGER NOT NULL,
        updated INTEGER NOT NULL,
        head    INTEGER NOT NULL
    );
    -- A tree for each session. The first entry's parent is 0.
    CREATE TABLE entries (
        session INTEGER NOT NULL,
        id      INTEGER NOT NULL,
        parent  INTEGER NOT NULL,
        time    INTEGER NOT NULL,
        type    TEXT NOT NULL,
        body    TEXT NOT NULL,
        PRIMARY KEY (session, id)
    );
    -- Lets a branch be walked without touching the bodies.
    CREATE INDEX entry_tree ON entries (session, id, parent, type);
    -- The answer in flight, in pieces.
    CREATE TABLE drafts (session INTEGER NOT NULL, text TEXT NOT NULL, reasoning TEXT NOT NULL);
    CREATE TABLE blobs (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TABLE blob_uses (
        hash    TEXT NOT NULL,
        session INTEGER NOT NULL,
        PRIMARY KEY (hash, session)
    ) WITHOUT ROWID;
    CREATE TABLE memories (id TEXT PRIMARY KEY, body TEXT NOT NULL);
";

/// Deleted text is overwritten, and the file's own schema may call no function with an effect.
/// The cache is in KiB, and small: what is logged is seldom read again.
const CONNECTION_SETTINGS: &str = "
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    PRAGMA trusted_schema = OFF;
    PRAGMA journal_size_limit = 8388608;
    PRAGMA cache_size = -256;
";

/// Opens a database in the present format, creating or migrating it. One of a later format is
/// refused before anything is written.
pub fn open(path: &Path) -> Result<Connection, StoreError> {
    if !path.exists() {
        // SQLite gives its side files the mode of this one.
        let created = with_mode(0o600).append(true).create(true).open(path);
        created.map_err(|error| files::cannot_write(path, error))?;
    }
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(60))?;
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let Some(pending) = MIGRATIONS.get(version as usize..) else {
        let message =
            t!("store.newer", path = path.display(), found = version, known = MIGRATIONS.len());
        return Err(Failure::new(FailureKind::StoreNewer, message).into());
    };
    if version == 0 {
        db.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    }
    // A write-ahead log needs shared memory, which network file systems corrupt.
    let journal_mode = if is_on_network(path) { "TRUNCATE" } else { "WAL" };
    db.pragma_update(None, "journal_mode", journal_mode)?;
    db.execute_batch(CONNECTION_SETTINGS)?;
    if !pending.is_empty() {
        migrate(&db, pending)?;
    }
    Ok(db)
}

/// Opens a database with the index of its write-ahead log in memory, so that reading needs no room
/// on the disk. No other process can have it open meanwhile.
pub fn open_alone(path: &Path) -> rusqlite::Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(2))?;
    db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY")?;
    db.execute_batch(CONNECTION_SETTINGS)?;
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let pending = MIGRATIONS.get(version as usize..).ok_or(rusqlite::Error::InvalidQuery)?;
    if !pending.is_empty() {
        db.pragma_update(None, "journal_mode", "MEMORY")?;
        migrate(&db, pending)?;
    }
    Ok(db)
}

/// Like `open_alone`, and writing needs no journal on the disk. A crash in the middle of a commit
/// would leave damage to repair, so this is a last resort.
pub fn open_to_write_in_place(path: &Path) -> rusqlite::Result<Connection> {
    let db = open_alone(path)?;
    db.pragma_update(None, "journal_mode", "MEMORY")?;
    Ok(db)
}

fn migrate(db: &Connection, pending: &[Migration]) -> rusqlite::Result<()> {
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    for migration in pending {
        migration(&transaction)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    transaction.commit()
}

/// Format 1.
fn create_tables(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch(FIRST_TABLES)
}

/// Format 2: the folder in which a session last ran, as bytes, since a path need not be UTF-8.
fn add_session_folders(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("ALTER TABLE sessions ADD COLUMN folder BLOB")?;
    infer_session_folders(db)
}

/// Format 3: how a blob's bytes are to be read. Those that are stored already stay as they are.
fn add_blob_encodings(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("ALTER TABLE blobs ADD COLUMN encoding TEXT NOT NULL DEFAULT 'raw'")
}

/// Gives each session that has no folder the one that its last system prompt names.
pub fn infer_session_folders(db: &Connection) -> rusqlite::Result<()> {
    let keys: Vec<i64> = db
        .prepare("SELECT key FROM sessions WHERE folder IS NULL")?
        .query_map([], |row| row.get(0))?
        .collect::<rusqlite::Result<_>>()?;
    let mut last_prompt = db.prepare(
        "SELECT CAST(body ->> 'system' AS BLOB) FROM entries
         WHERE session = ? AND type = 'setup' AND json_valid(body)
             AND body ->> 'system' IS NOT NULL
         ORDER BY id DESC LIMIT 1",
    )?;
    let mut set_folder = db.prepare("UPDATE sessions SET folder = ? WHERE key = ?")?;
    for key in keys {
        let prompt: Option<Vec<u8>> = last_prompt.query_row([key], |row| row.get(0)).optional()?;
        if let Some(prompt) = prompt
            && let Some(folder) = workspace_in(&String::from_utf8_lossy(&prompt))
        {
            set_folder.execute(params![folder.as_bytes(), key])?;
        }
    }
    Ok(())
}

/// The workspace as a system prompt of format 1 names it.
fn workspace_in(system_prompt: &str) -> Option<&str> {
    let (before, _) = system_prompt.split_once(" (paths are relative to it)")?;
    let (_, folder) = before.rsplit_once("\nWorkspace: ")?;
    Some(folder)
}
