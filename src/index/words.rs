//! The full-text half of the index: keeping it up to date with the files, and looking words up.

use std::collections::HashMap;
use std::sync::{Mutex, mpsc};
use std::thread;

use rusqlite::{Connection, Result, params};

use super::chunk::Chunk;
use super::query::Query;
use super::rank::Match;
use super::report::{Progress, Stage, Updated};
use super::sources::{SourceFile, Sources};
use crate::sys::LockExt;
use crate::text::terms::{parts, terms};
use crate::workspace::stamp::Stamp;

/// Work that is done stays done if the rest is interrupted.
const FILES_PER_COMMIT: usize = 500;
const MOST_WORKERS: usize = 8;
const MOST_DEFINITIONS: usize = 50;

/// A row of the table `files`.
struct StoredFile {
    id: i64,
    stamp: i64,
}

/// Removes the files that have changed or are gone, and stores those that have changed or are new.
pub fn update(db: &Connection, sources: &Sources, progress: &impl Fn(Progress)) -> Result<Updated> {
    let mut stale = stored_files(db)?;
    let listed = sources.list();
    let files = listed.len();
    let mut changed = Vec::new();
    for file in listed {
        let stored_stamp = stale.get(&file.path).map(|stored| stored.stamp);
        if file.stamp != Stamp::DOUBTFUL && stored_stamp == Some(file.stamp.number()) {
            stale.remove(&file.path);
        } else {
            changed.push(file);
        }
    }
    if sources.cancel.is_cancelled() || (changed.is_empty() && stale.is_empty()) {
        return Ok(Updated { files, read: 0, warning: None });
    }
    changed.sort_by(|a, b| a.path.cmp(&b.path));
    db.execute_batch("BEGIN IMMEDIATE")?;
    for file in stale.values() {
        delete(db, file)?;
    }
    insert_all(db, sources, &changed, progress)?;
    db.execute_batch("COMMIT")?;
    Ok(Updated { files, read: changed.len(), warning: None })
}

/// The files that the index has, by path.
fn stored_files(db: &Connection) -> Result<HashMap<String, StoredFile>> {
    let mut select = db.prepare("SELECT path, id, stamp FROM files")?;
    let rows = select.query_map([], |row| {
        let (path, id, stamp) = row.try_into()?;
        Ok((path, StoredFile { id, stamp }))
    })?;
    rows.collect()
}

fn delete(db: &Connection, file: &StoredFile) -> Result<()> {
    for statement in [
        "DELETE FROM words WHERE rowid IN (SELECT id FROM chunks WHERE file = ?)",
        "DELETE FROM chunks WHERE file = ?",
        "DELETE FROM files WHERE id = ?",
    ] {
        db.prepare_cached(statement)?.execute([file.id])?;
    }
    Ok(())
}

/// Workers read and cut the files while this thread writes. A transaction is open before and after.
fn insert_all(
    db: &Connection,
    sources: &Sources,
    files: &[SourceFile],
    progress: &impl Fn(Progress),
) -> Result<()> {
    let queue = Mutex::new(files.iter());
    let next_file = || queue.locked().next();
    let workers = thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS);
    thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(MOST_WORKERS);
        for sender in vec![sender; workers] {
            scope.spawn(move || {
                while let Some(file) = next_file()
                    && !sources.cancel.is_cancelled()
                {
                    if sender.send((file, sources.chunks(file))).is_err() {
                        break;
                    }
                }
            });
        }
        for (index, (file, chunks)) in results.into_iter().enumerate() {
            insert(db, file, &chunks)?;
            let done = index + 1;
            if done % FILES_PER_COMMIT == 0 {
                db.execute_batch("COMMIT; BEGIN IMMEDIATE")?;
            }
            progress(Progress { stage: Stage::Words, done, total: files.len() });
        }
        Ok(())
    })
}

fn insert(db: &Connection, file: &SourceFile, chunks: &[Chunk]) -> Result<()> {
    let file_id = db
        .prepare_cached("INSERT INTO files (path, stamp) VALUES (?, ?)")?
        .insert(params![file.path, file.stamp.number()])?;
    let path_terms = path_terms(&file.path);
    let mut insert_chunk = db.prepare_cached(
        "INSERT INTO chunks (file, first, last, names, digest) VALUES (?, ?, ?, ?, ?)",
    )?;
    let mut insert_words =
        db.prepare_cached("INSERT INTO words (rowid, names, path, body) VALUES (?, ?, ?, ?)")?;
    for chunk in chunks {
        let row = params![file_id, chunk.first_line, chunk.last_line, chunk.names, chunk.digest];
        let id = insert_chunk.insert(row)?;
        insert_words.execute(params![id, chunk.name_terms, path_terms, chunk.terms])?;
    }
    Ok(())
}

/// The terms of a file's name without its extension, and of the two folders above it.
fn path_terms(path: &str) -> String {
    let mut names: Vec<&str> = path.rsplit('/').take(3).collect();
    if let Some((stem, _)) = names[0].rsplit_once('.') {
        names[0] = stem;
    }
    terms(&names.join(" "))
}

/// The best `most` chunks for the query's words, and those that define its symbols.
pub fn search(db: &Connection, query: &Query, under: &str, most: usize) -> Result<Vec<Match>> {
    let mut matches = Vec::new();
    if !query.words.is_empty() {
        matches = look_up(db, &any_of(&query.words), under, most)?;
    }
    if query.symbols.is_empty() {
        return Ok(matches);
    }
    // However many uses there are, the definitions take part.
    let lowest_score = matches.last().map_or(0.0, |last| last.score);
    let names: Vec<String> = query.symbols.iter().map(|name| parts(name).concat()).collect();
    let defines_one = format!("names: ({})", any_of(&names));
    for definition in look_up(db, &defines_one, under, MOST_DEFINITIONS)? {
        if matches.iter().all(|known| known.chunk_id != definition.chunk_id) {
            matches.push(Match { score: lowest_score, ..definition });
        }
    }
    Ok(matches)
}

fn any_of(words: &[String]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| format!("\"{word}\"")).collect();
    quoted.join(" OR ")
}

/// The best matches of an FTS5 expression among the paths that start with `under`.
fn look_up(db: &Connection, expression: &str, under: &str, most: usize) -> Result<Vec<Match>> {
    // The `+` keeps SQLite from running the full-text search once for each of those rows.
    let is_under = if under.is_empty() {
        "?2 = ''"
    } else {
        "+rowid IN (
            SELECT chunks.id FROM files JOIN chunks ON file = files.id WHERE instr(path, ?2) = 1
        )"
    };
    // The weights are those of a word among the names, in the path and in the body.
    let mut select = db.prepare(&format!(
        "SELECT rowid, -bm25(words, 3, 2, 1) FROM words
         WHERE words MATCH ?1 AND {is_under} ORDER BY 2 DESC LIMIT ?3"
    ))?;
    let rows = select.query_map(params![expression, under, most as i64], |row| {
        Ok(Match { chunk_id: row.get(0)?, score: row.get(1)? })
    })?;
    rows.collect()
}
