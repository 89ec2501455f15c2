//! The index's file: its tables, its version and its locks.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension};

use super::chunk::StoredChunk;
use super::report::Stage;
use crate::config::{Settings, files};
use crate::protocol::{Chunking, Failure, Hash, Result};
use crate::store::projects;
use crate::sys::LogErr;

/// Raise it whenever the tables, the chunks or the terms change.
const FORMAT: u32 = 1;
const BUSY_LIMIT: Duration = Duration::from_secs(60);

/// A row of `words` has the id of its chunk. `vectors` outlives the other tables, since vectors
/// are costly, and are keyed by content.
const NEW_TABLES: &str = "
    DROP TABLE IF EXISTS words;
    DROP TABLE IF EXISTS chunks;
    DROP TABLE IF EXISTS files;
    CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp INTEGER NOT NULL);
    CREATE TABLE chunks (
        id INTEGER PRIMARY KEY,
        file INTEGER, first INTEGER, last INTEGER, names TEXT, digest INTEGER
    );
    CREATE INDEX by_file ON chunks (file);
    CREATE INDEX by_digest ON chunks (digest);
    CREATE VIRTUAL TABLE words USING fts5 (
        names, path, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61'
    );
    CREATE TABLE IF NOT EXISTS vectors (digest INTEGER PRIMARY KEY, model TEXT, vector BLOB);";

/// Where a workspace's index is. Each piece of work opens a connection of its own.
#[derive(Clone)]
pub struct Database {
    file: PathBuf,
    /// The format and the settings that shape a chunk. An index of another version is emptied.
    version: u32,
}

impl Database {
    pub fn new(settings: &Settings) -> Result<Self> {
        let workspace = Hash::of(settings.workspace.as_os_str().as_encoded_bytes());
        let file = projects::folder(settings)?.join(format!("index-{}.db", workspace.short()));
        let by_lines = u32::from(settings.search.chunking == Chunking::Lines);
        let version = FORMAT << 16 | by_lines << 15 | settings.search.chunk_lines as u32;
        Ok(Self { file, version })
    }

    pub fn open(&self) -> rusqlite::Result<Connection> {
        let db = Connection::open(&self.file)?;
        db.busy_timeout(BUSY_LIMIT)?;
        let found: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if found != self.version {
            db.execute_batch("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")?;
            db.execute_batch(NEW_TABLES)?;
            db.pragma_update(None, "user_version", self.version)?;
            db.execute_batch("COMMIT")?;
        }
        db.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_size_limit = 1048576")?;
        Ok(db)
    }

    pub fn delete(&self) {
        for extension in ["db", "db-wal", "db-shm"] {
            std::fs::remove_file(self.file.with_extension(extension)).log_err();
        }
    }

    /// Waits until no other process is at this stage, and keeps them out until the file is dropped.
    pub fn lock(&self, stage: Stage) -> Result<File> {
        let extension = match stage {
            Stage::Words => "words",
            Stage::Vectors => "vectors",
        };
        let cannot_lock = |error| files::cannot_write(&self.file, error);
        let file = File::create(self.file.with_extension(extension)).map_err(cannot_lock)?;
        file.lock().map_err(cannot_lock)?;
        Ok(file)
    }

    pub fn failure(&self, error: rusqlite::Error) -> Failure {
        files::cannot_write(&self.file, error)
    }
}

/// Whether starting over with a new file could help.
pub fn is_damage(error: &rusqlite::Error) -> bool {
    !matches!(error.sqlite_error_code(), Some(ErrorCode::DiskFull | ErrorCode::DatabaseBusy))
}

/// `None` if an update has removed the chunk meanwhile.
pub fn load_chunk(db: &Connection, id: i64) -> rusqlite::Result<Option<StoredChunk>> {
    let mut select = db.prepare_cached(
        "SELECT path, first, last, names, digest
         FROM chunks JOIN files ON file = files.id WHERE chunks.id = ?",
    )?;
    let found = select.query_row([id], |row| {
        let (path, first_line, last_line, names, digest) = row.try_into()?;
        Ok(StoredChunk { path, first_line, last_line, names, digest })
    });
    found.optional()
}
