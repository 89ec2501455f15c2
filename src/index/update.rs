//! Bringing the index up to date with the files.

use std::collections::HashMap;
use std::sync::{Mutex, mpsc};
use std::thread;

use ignore::WalkState;
use rusqlite::{Connection, params};

use super::chunk::{self, Chunk};
use super::{Index, Progress};
use crate::text::terms::terms;
use crate::workspace::{self, tracker::Stamp};

/// Work that is done stays done, if the rest is interrupted.
const FILES_A_COMMIT: usize = 500;
const MOST_WORKERS: usize = 8;

impl Index {
    fn files(&self) -> Vec<(String, Stamp)> {
        let (found, root) = (Mutex::new(Vec::new()), &self.settings.workspace);
        workspace::walk(root).build_parallel().run(|| {
            Box::new(|entry| {
                let Ok(entry) = entry else { return WalkState::Continue };
                if self.cancel.is_cancelled()
                    || (entry.depth() > 0 && entry.file_name() == "node_modules")
                {
                    return WalkState::Skip;
                }
                if entry.file_type().is_some_and(|kind| kind.is_file())
                    && let Some(path) =
                        entry.path().strip_prefix(root).ok().and_then(|path| path.to_str())
                    && !chunk::is_generated_name(path)
                    && !self.policy.hides(entry.path())
                    && let Ok(stat) = rustix::fs::lstat(entry.path())
                    && stat.st_size as u64 <= chunk::LARGEST_FILE
                    && let Ok(mut found) = found.lock()
                {
                    found.push((path.to_owned(), Stamp::settled(&stat)));
                }
                WalkState::Continue
            })
        });
        found.into_inner().unwrap_or_default()
    }

    /// Returns the number of files, and how many of them were read.
    pub(super) fn update_words(
        &self,
        db: &Connection,
        progress: &impl Fn(Progress),
    ) -> rusqlite::Result<(usize, usize)> {
        let mut known: HashMap<String, (i64, i64)> = db
            .prepare("SELECT path, id, stamp FROM files")?
            .query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?
            .collect::<Result<_, _>>()?;
        let mut changed = self.files();
        let count = changed.len();
        changed.retain(|(path, stamp)| {
            let is_same = *stamp != Stamp::DOUBTFUL
                && known.get(path).is_some_and(|(_, old)| *old == stamp.number());
            !(is_same && known.remove(path).is_some())
        });
        if self.cancel.is_cancelled() || (changed.is_empty() && known.is_empty()) {
            return Ok((count, 0));
        }
        db.execute_batch("BEGIN IMMEDIATE")?;
        for (id, _) in known.into_values() {
            db.prepare_cached(
                "DELETE FROM words WHERE rowid IN (SELECT id FROM chunks WHERE file = ?)",
            )?
            .execute([id])?;
            db.prepare_cached("DELETE FROM chunks WHERE file = ?")?.execute([id])?;
            db.prepare_cached("DELETE FROM files WHERE id = ?")?.execute([id])?;
        }
        changed.sort_by(|a, b| a.0.cmp(&b.0));
        let (queue, total) = (&Mutex::new(changed.iter()), changed.len());
        thread::scope(|scope| {
            let (sender, results) = mpsc::sync_channel(8);
            for sender in
                vec![
                    sender;
                    thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS)
                ]
            {
                let mut next = std::iter::from_fn(|| {
                    queue.lock().ok()?.next().filter(|_| !self.cancel.is_cancelled())
                });
                scope.spawn(move || {
                    next.try_for_each(|file| sender.send((file, self.chunks(&file.0)))).is_ok()
                });
            }
            for (done, ((path, stamp), chunks)) in results.into_iter().enumerate() {
                insert(db, path, *stamp, Vec::as_slice(&chunks))?;
                if (done + 1) % FILES_A_COMMIT == 0 {
                    db.execute_batch("COMMIT; BEGIN IMMEDIATE")?;
                }
                progress(Progress { embedding: false, done: done + 1, total });
            }
            db.execute_batch("COMMIT").map(|()| (count, total))
        })
    }

    fn chunks(&self, path: &str) -> Vec<Chunk> {
        let path = self.settings.workspace.join(path);
        chunk::source(&path)
            .map(|source| chunk::split(&path, &source, &self.settings))
            .unwrap_or_default()
    }
}

fn insert(db: &Connection, path: &str, stamp: Stamp, chunks: &[Chunk]) -> rusqlite::Result<()> {
    let file = db
        .prepare_cached("INSERT INTO files (path, stamp) VALUES (?, ?)")?
        .insert(params![path, stamp.number()])?;
    let mut nearest: Vec<&str> = path.rsplit('/').take(3).collect();
    nearest[0] = nearest[0].rsplit_once('.').map_or(nearest[0], |(stem, _)| stem);
    let path_terms = terms(&nearest.join(" "));
    for chunk in chunks {
        let id = db
            .prepare_cached(
                "INSERT INTO chunks (file, first, last, names, digest) VALUES (?, ?, ?, ?, ?)",
            )?
            .insert(params![file, chunk.first, chunk.last, chunk.names, chunk.digest])?;
        db.prepare_cached("INSERT INTO words (rowid, names, path, body) VALUES (?, ?, ?, ?)")?
            .execute(params![id, chunk.name_terms, path_terms, chunk.terms])?;
    }
    Ok(())
}
