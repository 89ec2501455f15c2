//! Copying a session, within a database or from another.

use rusqlite::{Connection, Transaction};

use super::blobs;
use super::database::Store;
use super::sessions::{SessionInfo, insert};
use crate::protocol::Result;
use crate::text;

/// The database that a session is copied from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Same,
    /// The one that `Store::write_from` has attached.
    Other,
}

impl Origin {
    fn schema(self) -> &'static str {
        match self {
            Self::Same => "main",
            Self::Other => "other",
        }
    }
}

impl Store {
    /// A copy that goes its own way. Blobs are shared.
    pub fn fork(&self, session: &SessionInfo, name: Option<&str>) -> Result<SessionInfo> {
        if let Some(name) = name {
            self.check_free(name)?;
        }
        let name = name.unwrap_or(&session.name);
        self.write(|db| copy_as_new(db, Origin::Same, session.key, name))
    }

    /// A copy of another project's session.
    pub fn import(&self, from: &Store, session: &SessionInfo) -> Result<SessionInfo> {
        self.write_from(from, |db| copy_as_new(db, Origin::Other, session.key, &session.name))
    }

    /// Like `write`, with the tables of `from` at hand as `other`.
    pub(super) fn write_from<T>(
        &self,
        from: &Store,
        work: impl FnMut(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T> {
        // As bytes, since the path need not be UTF-8.
        let path = from.path.as_os_str().as_encoded_bytes();
        self.read(|db| db.execute("ATTACH CAST(? AS TEXT) AS other", [path]))?;
        let outcome = self.write(work);
        let detached = self.read(|db| db.execute_batch("DETACH other"));
        let done = outcome?;
        detached?;
        Ok(done)
    }
}

/// Copies the session with this key, under a new id and with the present time.
fn copy_as_new(
    db: &Connection,
    origin: Origin,
    key: i64,
    name: &str,
) -> rusqlite::Result<SessionInfo> {
    let now = text::now();
    let session = SessionInfo {
        id: Store::new_id(),
        name: name.to_owned(),
        created: now,
        updated: now,
        ..read_session(db, origin, key)?
    };
    copy(db, origin, &session)
}

/// A session's row as it is within this transaction. Its holder may just have moved the head.
pub fn read_session(db: &Connection, origin: Origin, key: i64) -> rusqlite::Result<SessionInfo> {
    let sql = format!("SELECT * FROM {}.sessions WHERE key = ?", origin.schema());
    db.query_row(&sql, [key], SessionInfo::from_row)
}

/// Adds a row like `session`, with the entries and blobs that its key has in `origin`.
pub fn copy(
    db: &Connection,
    origin: Origin,
    session: &SessionInfo,
) -> rusqlite::Result<SessionInfo> {
    let copied = insert(db, session)?;
    let schema = origin.schema();
    let entries = format!(
        "INSERT INTO main.entries
         SELECT ?1, id, parent, time, type, body FROM {schema}.entries WHERE session = ?2"
    );
    let blob_uses = format!(
        "INSERT INTO main.blob_uses SELECT hash, ?1 FROM {schema}.blob_uses WHERE session = ?2"
    );
    db.execute(&entries, [copied.key, session.key])?;
    db.execute(&blob_uses, [copied.key, session.key])?;
    if origin == Origin::Other {
        copy_blobs(db, session.key, copied.key)?;
    }
    Ok(copied)
}

/// Brings in the blobs that a session of the other database uses, for its copy.
fn copy_blobs(db: &Connection, original: i64, copy: i64) -> rusqlite::Result<()> {
    db.execute(
        "INSERT OR IGNORE INTO main.blobs
         SELECT hash, bytes, encoding FROM other.blobs JOIN other.blob_uses USING (hash)
         WHERE session = ?",
        [original],
    )?;
    // A blob that was here already may be made of other chunks than it was there.
    let mut select = db.prepare("SELECT hash FROM other.blob_uses WHERE session = ?")?;
    for key in select.query_map([original], |row| row.get::<_, String>(0))? {
        blobs::reuse(db, copy, &key?)?;
    }
    Ok(())
}
