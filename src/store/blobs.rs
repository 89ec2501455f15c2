//! Blobs: large outputs, images and the earlier contents of files, each stored once by its hash.

use rusqlite::{Connection, OptionalExtension, params};

use super::database::Store;
use super::sessions::SessionInfo;
use crate::protocol::{Blob, Hash, Result};
use crate::sys::LogErr;

impl Store {
    /// Stores a blob for as long as the session exists.
    pub fn keep(&self, session: &SessionInfo, blob: &Blob) -> Result<()> {
        let outcome = self.write(|db| self.put_blob(db, session.key, blob));
        if outcome.is_err() {
            // A blob that filled the disk must give the space back, or nothing could be logged.
            self.release_space().log_err();
        }
        outcome
    }

    /// Stores a blob unless it is there already, and records that this session uses it.
    pub(super) fn put_blob(&self, db: &Connection, key: i64, blob: &Blob) -> rusqlite::Result<()> {
        let hash = &blob.hash.0;
        if !db.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([hash])? {
            let hidden = self.secrets.hide_bytes(&blob.bytes);
            db.prepare_cached("INSERT INTO blobs VALUES (?, ?)")?
                .execute(params![hash, hidden.as_ref()])?;
        }
        db.prepare_cached("INSERT OR IGNORE INTO blob_uses VALUES (?, ?)")?
            .execute(params![hash, key])?;
        Ok(())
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
        let Some(stored) = self.blob(hash)? else { return Ok(None) };
        let revealed = self.secrets.reveal_bytes(&stored).into_owned();
        // The original may itself have held a key's stand-in, and is then stored as it was.
        Ok([revealed, stored].into_iter().find(|bytes| Hash::of(bytes) == *hash))
    }
}
