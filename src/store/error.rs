//! What can go wrong with a database, before it is put into words for the user.

use std::path::Path;

use rusqlite::{ErrorCode, ffi};

use crate::config::files;
use crate::protocol::{Failure, FailureKind};
use crate::text::t;

/// An error of a database. SQLite's own are kept apart, since some call for a repair.
pub enum StoreError {
    Sqlite(rusqlite::Error),
    Other(Failure),
}

impl StoreError {
    pub(super) fn into_write_failure(self, database: &Path) -> Failure {
        match self {
            Self::Sqlite(error) => files::cannot_write(database, error),
            Self::Other(failure) => failure,
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

pub fn cannot_read(database: &Path, error: rusqlite::Error) -> Failure {
    let message = t!("store.cannot_read", path = database.display(), error = error);
    Failure::new(FailureKind::Store, message)
}

/// The error for damage that SQLite itself does not notice, such as an entry that is not JSON.
pub fn damage() -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None)
}

pub fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Whether the disk had no room, for the database or for the index of its write-ahead log.
pub fn is_full(error: &rusqlite::Error) -> bool {
    let rusqlite::Error::SqliteFailure(cause, _) = error else { return false };
    [ffi::SQLITE_FULL, ffi::SQLITE_IOERR_SHMSIZE].contains(&cause.extended_code.get())
}
