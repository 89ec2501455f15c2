//! The tables, and the steps that bring an older database up to date.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use super::Trouble;
use crate::config::files;
use crate::protocol::{Failure, FailureKind};
use crate::text::t;

/// A database's format version is the number of these that it has had. Only ever append.
const MIGRATIONS: [&str; 1] = ["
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
"];

pub fn open(path: &Path) -> Result<Connection, Trouble> {
    if !path.exists() {
        // SQLite gives its side files the mode of this one.
        let created = File::options().append(true).create(true).mode(0o600).open(path);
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
    db.pragma_update(None, "journal_mode", if is_on_network(path) { "TRUNCATE" } else { "WAL" })?;
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF; PRAGMA journal_size_limit = 8388608;")?;
    // In KiB. What is logged is seldom read again, and the system caches the file anyway.
    db.pragma_update(None, "cache_size", -256)?;
    if !pending.is_empty() {
        let (steps, latest) = (pending.concat(), MIGRATIONS.len());
        db.execute_batch(&format!(
            "BEGIN IMMEDIATE; {steps} PRAGMA user_version = {latest}; COMMIT;"
        ))?;
    }
    Ok(db)
}

/// A write-ahead log needs shared memory, which network file systems corrupt.
fn is_on_network(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|found| is_network_type(i128::from(found.f_type) as u32))
}

fn is_network_type(magic: u32) -> bool {
    const NFS: u32 = 0x6969;
    const SMB: [u32; 3] = [0x517B, 0xFF53_4D42, 0xFE53_4D42];
    const FUSE: u32 = 0x6573_5546;
    const PLAN9: u32 = 0x0102_1997;
    const CLUSTERS: [u32; 4] = [0x00C3_6400, 0x0BD0_0BD0, 0x5346_414F, 0x4750_4653];
    [NFS, FUSE, PLAN9].contains(&magic) || SMB.contains(&magic) || CLUSTERS.contains(&magic)
}

#[cfg(test)]
mod tests {
    #[test]
    fn nfs_gets_no_write_ahead_log_and_ext4_does() {
        assert!(super::is_network_type(0x6969));
        assert!(!super::is_network_type(0xEF53));
    }
}
