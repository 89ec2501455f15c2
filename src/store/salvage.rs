//! Setting a damaged database aside, and carrying over whatever can still be read.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::types::Value;
use rusqlite::{Connection, ffi, params_from_iter};

use super::{Trouble, schema};
use crate::config::files;
use crate::protocol::Result;
use crate::text;

/// How many unreadable rows in a run end the search for more of a table.
const LONGEST_GAP: i64 = 20_000;

pub fn check(db: &Connection) -> rusqlite::Result<()> {
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(damage()) }
}

pub fn damage() -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None)
}

/// Returns where the damaged file is kept, or `None` if another process has repaired it already.
pub fn rebuild(path: &Path) -> Result<Option<PathBuf>> {
    let sound = Connection::open(path).and_then(|db| {
        let unreadable: bool = db.query_row(
            "SELECT EXISTS (SELECT 1 FROM entries WHERE NOT json_valid(body))",
            [],
            |row| row.get(0),
        )?;
        if unreadable { Err(damage()) } else { check(&db) }
    });
    if sound.is_ok() {
        return Ok(None);
    }
    let beside = |file: &Path, suffix: &str| PathBuf::from(format!("{}{suffix}", file.display()));
    let (kept, fresh) = (beside(path, &format!(".damaged-{}", text::now())), beside(path, ".new"));
    _ = fs::remove_file(&fresh);
    let built = schema::open(&fresh).and_then(|new| Ok(carry_over(path, &new)?));
    built.map_err(|trouble| match trouble {
        Trouble::Sqlite(error) => files::cannot_write(&fresh, error),
        Trouble::Other(failure) => failure,
    })?;
    for suffix in ["-wal", "-shm", "-journal"] {
        _ = fs::rename(beside(path, suffix), beside(&kept, suffix));
    }
    let swapped = fs::rename(path, &kept).and_then(|()| fs::rename(&fresh, path));
    swapped.map_err(|error| files::cannot_write(path, error))?;
    Ok(Some(kept))
}

fn carry_over(damaged: &Path, new: &Connection) -> rusqlite::Result<()> {
    let old = Connection::open(damaged)?;
    new.execute_batch("BEGIN")?;
    let mut tables = new.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('sqlite_sequence', 'blob_uses')")?;
    for table in tables.query_map([], |row| row.get::<_, String>(0))? {
        copy_rows(&old, new, &table?)?;
    }
    // Entries whose session row was lost get a new one, and every session keeps every blob.
    new.execute_batch(
        "DELETE FROM entries WHERE NOT json_valid(body);
         INSERT OR IGNORE INTO sessions
             SELECT session, 'recovered-' || session, 'recovered-' || session, '', min(time), max(time), max(id)
             FROM entries GROUP BY session;
         INSERT INTO blob_uses SELECT hash, key FROM blobs, sessions;
         COMMIT;",
    )
}

/// Copies a table, stepping over the rows that cannot be read.
fn copy_rows(old: &Connection, new: &Connection, table: &str) -> rusqlite::Result<()> {
    let Ok(mut select) =
        old.prepare(&format!("SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid"))
    else {
        return Ok(());
    };
    let columns = select.column_count();
    let insert =
        format!("INSERT OR IGNORE INTO {table} VALUES ({})", vec!["?"; columns - 1].join(","));
    let (mut after, mut last_read) = (0, 0);
    while after - last_read < LONGEST_GAP {
        let mut rows = select.query([after])?;
        loop {
            match rows.next() {
                Ok(None) => return Ok(()),
                Err(_) => break,
                Ok(Some(row)) => {
                    let id: i64 = row.get(0)?;
                    if id <= after {
                        break;
                    }
                    (after, last_read) = (id, id);
                    if let Ok(values) = (1..columns)
                        .map(|column| row.get::<_, Value>(column))
                        .collect::<Result<Vec<_>, _>>()
                    {
                        new.prepare_cached(&insert)?.execute(params_from_iter(values))?;
                    }
                }
            }
        }
        after += 1;
    }
    Ok(())
}
