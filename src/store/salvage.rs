//! Setting a damaged database aside, and carrying over whatever can still be read, and saving
//! again one whose file was removed.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use tempfile::TempPath;

use super::error::{StoreError, damage};
use super::schema;
use crate::config::files;
use crate::protocol::Result;
use crate::sys::LogErr;
use crate::text;

/// How many unreadable rows in a run end the search for more of a table.
const LONGEST_GAP: i64 = 20_000;

const SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// Has SQLite read every page, and fails if one is damaged.
pub fn check(db: &Connection) -> rusqlite::Result<()> {
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(damage()) }
}

/// Replaces a damaged database with what can be read of it. Returns where the damaged file is
/// kept, or `None` if another process has repaired it already.
pub fn rebuild(path: &Path) -> Result<Option<PathBuf>> {
    if check_with_entries(path).is_ok() {
        return Ok(None);
    }
    let fresh = with_suffix(path, ".new");
    if fresh.exists() {
        fs::remove_file(&fresh).log_err();
    }
    carry_over(path, &fresh).map_err(|error| error.into_write_failure(&fresh))?;

    let kept = with_suffix(path, &format!(".damaged-{}", text::now()));
    for suffix in SIDE_FILES {
        let side_file = with_suffix(path, suffix);
        if side_file.exists() {
            fs::rename(side_file, with_suffix(&kept, suffix)).log_err();
        }
    }
    fs::rename(path, &kept).map_err(|error| files::cannot_write(path, error))?;
    fs::rename(&fresh, path).map_err(|error| files::cannot_write(path, error))?;
    Ok(Some(kept))
}

/// Copies a database whose file at `path` is gone, through a connection that still has it open.
pub fn copy_of_removed(db: &Connection, path: &Path) -> Result<TempPath> {
    let folder = path.parent().unwrap_or(path);
    let copy = tempfile::NamedTempFile::with_prefix_in("memory.db.", folder)
        .map_err(|error| files::cannot_write(path, error))?;
    // As bytes, since the path need not be UTF-8.
    db.execute("VACUUM INTO CAST(? AS TEXT)", [copy.path().as_os_str().as_encoded_bytes()])
        .map_err(|error| files::cannot_write(path, error))?;
    copy.as_file().sync_all().log_err();
    Ok(copy.into_temp_path())
}

/// Moves a copy to `path`. Side files that are still there belong to the removed file.
pub fn put_in_place(copy: TempPath, path: &Path) -> Result<()> {
    for suffix in SIDE_FILES {
        let side_file = with_suffix(path, suffix);
        if side_file.exists() {
            fs::remove_file(side_file).log_err();
        }
    }
    copy.persist(path).map_err(|error| files::cannot_write(path, error))
}

/// Like `check`, and also fails if an entry is not JSON.
fn check_with_entries(path: &Path) -> rusqlite::Result<()> {
    let db = Connection::open(path)?;
    if db.prepare("SELECT 1 FROM entries WHERE NOT json_valid(body)")?.exists([])? {
        return Err(damage());
    }
    check(&db)
}

fn with_suffix(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Builds a database at `fresh` from the readable rows of `damaged`, which may be of an older
/// format.
fn carry_over(damaged: &Path, fresh: &Path) -> Result<(), StoreError> {
    let mut new = schema::open(fresh)?;
    let old = Connection::open(damaged)?;
    let new = new.transaction()?;
    let tables = names(
        &new,
        "SELECT name FROM sqlite_schema
         WHERE type = 'table' AND name NOT IN ('sqlite_sequence', 'blob_uses')",
    )?;
    for table in tables {
        copy_rows(&old, &new, &table)?;
    }
    // Entries whose session row was lost get a new one, and every session keeps every blob.
    new.execute_batch(
        "DELETE FROM entries WHERE NOT json_valid(body);
         INSERT OR IGNORE INTO sessions (key, id, name, title, created, updated, head)
             SELECT session, 'recovered-' || session, 'recovered-' || session, '',
                 min(time), max(time), max(id)
             FROM entries GROUP BY session;
         INSERT INTO blob_uses SELECT hash, key FROM blobs, sessions;",
    )?;
    schema::infer_session_folders(&new)?;
    Ok(new.commit()?)
}

/// Copies a table, stepping over the rows that cannot be read.
fn copy_rows(old: &Connection, new: &Connection, table: &str) -> rusqlite::Result<()> {
    let select = format!("SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid");
    let Some(mut select) = old.prepare(&select).log_err() else { return Ok(()) };
    // Migrations add columns at the end, so an older table has the first of the present ones.
    let mut columns = names(new, &format!("SELECT name FROM pragma_table_info('{table}')"))?;
    columns.truncate(select.column_count() - 1);
    let mut insert = new.prepare(&format!(
        "INSERT OR IGNORE INTO {table} ({}) VALUES ({})",
        columns.join(", "),
        vec!["?"; columns.len()].join(", ")
    ))?;

    // An error ends a query, so each one starts a row further on than the last one came.
    let mut start_after = 0;
    let mut last_read = 0;
    while start_after - last_read < LONGEST_GAP {
        let mut rows = select.query([start_after])?;
        while let Ok(next) = rows.next() {
            let Some(row) = next else { return Ok(()) };
            let rowid: i64 = row.get(0)?;
            if rowid <= start_after {
                // A damaged page can lead back to earlier rows.
                break;
            }
            start_after = rowid;
            last_read = rowid;
            let values: rusqlite::Result<Vec<Value>> =
                (1..=columns.len()).map(|column| row.get(column)).collect();
            if let Ok(values) = values {
                insert.execute(params_from_iter(values))?;
            }
        }
        start_after += 1;
    }
    Ok(())
}

fn names(db: &Connection, query: &str) -> rusqlite::Result<Vec<String>> {
    db.prepare(query)?.query_map([], |row| row.get(0))?.collect()
}
