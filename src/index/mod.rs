//! Code search. The index is a cache in a file of its own, and holds no text: a hit is read from
//! its file. Everything here blocks, and runs off the session's thread.

mod chunk;
mod rank;
mod update;
mod vectors;

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, params};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use rank::{Candidate, Query};

use crate::config::{Settings, files};
use crate::policy::Policy;
use crate::protocol::{Chunking, Hash, Result};
use crate::store::{StoreError, projects};
use crate::text::t;
use crate::text::terms;

/// Raise it whenever the tables, the chunks or the terms change.
const FORMAT: u32 = 1;
const CANDIDATES: usize = 200;
const TABLES: &str = "
    CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp INTEGER NOT NULL);
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, file INTEGER, first INTEGER, last INTEGER, names TEXT, digest INTEGER);
    CREATE INDEX by_file ON chunks (file);
    CREATE INDEX by_digest ON chunks (digest);
    CREATE VIRTUAL TABLE words USING fts5 (names, path, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
    CREATE TABLE IF NOT EXISTS vectors (digest INTEGER PRIMARY KEY, model TEXT, vector BLOB);";

#[derive(Clone)]
pub struct Index {
    file: PathBuf,
    settings: Settings,
    /// Says which files are secret.
    policy: Policy,
    cancel: CancellationToken,
}

#[derive(Serialize)]
pub struct Hit {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    pub score: f64,
    pub text: String,
}

pub struct Progress {
    embedding: bool,
    done: usize,
    total: usize,
}

pub struct Updated {
    pub files: usize,
    pub read: usize,
    /// Why there are not vectors for everything.
    pub warning: Option<String>,
}

/// Search goes on without vectors, and says so.
fn optional<T>(outcome: Result<T, StoreError>) -> Result<Result<T, String>, StoreError> {
    match outcome {
        Err(StoreError::Other(failure)) => Ok(Err(t!("index.no_vectors", cause = failure))),
        outcome => outcome.map(Ok),
    }
}

impl Progress {
    /// A bar, for about one step in fifty.
    pub fn bar(&self) -> Option<String> {
        let (filled, label) = (
            self.done * 20 / self.total,
            if self.embedding { t!("index.embedding") } else { t!("index.reading") },
        );
        let is_due = self.embedding || self.done.is_multiple_of(self.total.div_ceil(50));
        is_due.then(|| {
            format!(
                "{label} {}{} {}/{}",
                "█".repeat(filled),
                "░".repeat(20 - filled),
                self.done,
                self.total
            )
        })
    }
}

impl Index {
    pub fn new(settings: &Settings, policy: Policy, cancel: CancellationToken) -> Result<Self> {
        let name = format!(
            "index-{}.db",
            Hash::of(settings.workspace.as_os_str().as_encoded_bytes()).short()
        );
        Ok(Self {
            file: projects::folder(settings)?.join(name),
            settings: settings.clone(),
            policy,
            cancel,
        })
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        let db = Connection::open(&self.file)?;
        db.busy_timeout(Duration::from_secs(60))?;
        let search = &self.settings.search;
        let version = FORMAT << 16
            | u32::from(search.chunking == Chunking::Lines) << 15
            | search.chunk_lines as u32;
        if db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? != version {
            db.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; DROP TABLE IF EXISTS words; DROP TABLE IF EXISTS chunks;
                DROP TABLE IF EXISTS files; {TABLES} PRAGMA user_version = {version}; COMMIT;"
            ))?;
        }
        db.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_size_limit = 1048576")
            .map(|()| db)
    }

    /// Runs `work`, and once more on a new index if the old one is damaged.
    fn with_database<T>(&self, work: impl Fn(&Connection) -> Result<T, StoreError>) -> Result<T> {
        let outcome = match self.open().map_err(StoreError::from).and_then(|db| work(&db)) {
            Err(StoreError::Sqlite(error))
                if !matches!(
                    error.sqlite_error_code(),
                    Some(ErrorCode::DiskFull | ErrorCode::DatabaseBusy)
                ) =>
            {
                ["db", "db-wal", "db-shm"]
                    .iter()
                    .for_each(|ending| _ = std::fs::remove_file(self.file.with_extension(ending)));
                self.open().map_err(StoreError::from).and_then(|db| {
                    self.update_words(&db, &|_| {})
                        .map_err(StoreError::from)
                        .and_then(|_| work(&db))
                })
            }
            outcome => outcome,
        };
        outcome.map_err(|error| match error {
            StoreError::Sqlite(error) => files::cannot_write(&self.file, error),
            StoreError::Other(failure) => failure,
        })
    }

    /// One process at a time does each of the two kinds of work.
    fn turn(&self, kind: &str) -> Result<File> {
        let file = File::create(self.file.with_extension(kind))
            .and_then(|file| file.lock().map(|()| file));
        file.map_err(|error| files::cannot_write(&self.file, error))
    }

    pub fn update(&self, progress: impl Fn(Progress)) -> Result<Updated> {
        let (files, read) = self
            .turn("words")
            .and_then(|_turn| self.with_database(|db| Ok(self.update_words(db, &progress)?)))?;
        let embed = |model| {
            self.turn("vectors").and_then(|_turn| {
                self.with_database(|db| optional(self.update_vectors(db, model, &progress)))
            })
        };
        let warning =
            self.settings.search.embedding.as_ref().map(embed).transpose()?.and_then(Result::err);
        Ok(Updated { files, read, warning })
    }

    /// Updates the index, and answers from what there is of it if that takes too long. The rest is
    /// built in the background. Also returns what the asker should know.
    pub fn search_soon(
        &self,
        query: &str,
        under: &str,
        limit: usize,
    ) -> Result<(Vec<Hit>, Option<String>)> {
        let ((sender, updated), index) = (std::sync::mpsc::channel(), self.clone());
        std::thread::spawn(move || sender.send(index.update(|_| {})));
        let unfinished = |_| Ok(Some(t!("index.unfinished")));
        let warning = updated
            .recv_timeout(Duration::from_secs(15))
            .map_or_else(unfinished, |updated| updated.map(|updated| updated.warning))?;
        self.search(query, under, limit).map(|(hits, own)| (hits, own.or(warning)))
    }

    /// `under` is a path within the workspace, or empty.
    pub fn search(
        &self,
        text: &str,
        under: &str,
        limit: usize,
    ) -> Result<(Vec<Hit>, Option<String>)> {
        let (query, most) = (Query::new(text), CANDIDATES.max(limit.min(10_000)));
        let is_under =
            |candidate: &Candidate| std::path::Path::new(&candidate.path).starts_with(under);
        self.with_database(|db| {
            let quoted = |words: Vec<String>| {
                words.iter().map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ")
            };
            let (any, defined) = (
                quoted(query.words.clone()),
                quoted(query.symbols.iter().map(|name| terms::parts(name).concat()).collect()),
            );
            let mut scored =
                if any.is_empty() { Vec::new() } else { matching(db, &any, under, most)? };
            // However many uses there are, the definitions take part.
            let definitions = if defined.is_empty() {
                Vec::new()
            } else {
                matching(db, &format!("names: ({defined})"), under, 50)?
            };
            let floor = scored.last().map_or(0.0, |(_, score)| *score);
            let missed: Vec<_> = definitions
                .into_iter()
                .filter(|(id, _)| scored.iter().all(|(known, _)| known != id))
                .collect();
            scored.extend(missed.into_iter().map(|(id, _)| (id, floor)));
            let nearest = self
                .settings
                .search
                .embedding
                .as_ref()
                .map(|model| optional(self.nearest(db, model, text, most)))
                .transpose()?;
            if let Some(Ok(nearest)) = &nearest {
                scored = rank::fuse(scored, nearest);
            }
            let ranked =
                rank::rank(&query, candidates(db, scored)?.into_iter().filter(is_under).collect());
            let hit = |found: Candidate| {
                let (text, score) = (self.text(&found)?, (found.score * 1e4).round() / 1e4);
                Some(Hit {
                    text,
                    score,
                    start_line: found.first,
                    end_line: found.last,
                    path: found.path,
                })
            };
            Ok((
                ranked.into_iter().filter_map(hit).take(limit).collect(),
                nearest.and_then(Result::err),
            ))
        })
    }

    /// `None` if the file no longer has it, or may no longer be shown.
    fn text(&self, chunk: &Candidate) -> Option<String> {
        let path = self.settings.workspace.join(&chunk.path);
        let source = chunk::source(&path).filter(|_| !self.policy.hides(&path))?;
        let text =
            Vec::from_iter(source.lines().take(chunk.last as usize).skip(chunk.first as usize - 1))
                .join("\n");
        (chunk::digest(&text) == chunk.digest)
            .then(|| self.settings.secrets.hide(&text).into_owned())
    }
}

fn matching(
    db: &Connection,
    expression: &str,
    under: &str,
    most: usize,
) -> rusqlite::Result<Vec<(i64, f64)>> {
    let place = if under.is_empty() {
        "?2 = ''"
    } else {
        "+rowid IN (SELECT chunks.id FROM files JOIN chunks ON file = files.id WHERE instr(path, ?2) = 1)"
    };
    let select = format!(
        "SELECT rowid, -bm25(words, 3, 2, 1) FROM words WHERE words MATCH ?1 AND {place} ORDER BY 2 DESC LIMIT ?3"
    );
    db.prepare(&select)?
        .query_map(params![expression, under, most as i64], |row| row.try_into())?
        .collect()
}

fn candidates(
    db: &Connection,
    scored: impl IntoIterator<Item = (i64, f64)>,
) -> rusqlite::Result<Vec<Candidate>> {
    let mut select = db.prepare_cached("SELECT path, first, last, names, digest FROM chunks JOIN files ON file = files.id WHERE chunks.id = ?")?;
    let load = |(id, score)| {
        let found = select.query_row([id], |row| {
            let (path, first, last, names, digest) = row.try_into()?;
            Ok(Candidate { path, first, last, names, digest, score })
        });
        rusqlite::OptionalExtension::optional(found).transpose()
    };
    scored.into_iter().filter_map(load).collect()
}

/// As a model is shown them.
pub fn describe(hits: &[Hit], warning: Option<&str>) -> String {
    let shown = hits.iter().map(|hit| {
        format!("{}:{}-{}\n{}\n", hit.path, hit.start_line, hit.end_line, hit.text.trim_end())
    });
    let remarks = [hits.is_empty().then_some("No matches"), warning]
        .into_iter()
        .flatten()
        .map(|remark| format!("[{remark}]"));
    shown.chain(remarks).collect::<Vec<_>>().join("\n")
}
