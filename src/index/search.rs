//! `Index`, which puts the parts together to update and to search.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use rusqlite::Connection;
use tokio_util::sync::CancellationToken;

use super::database::{self, Database};
use super::query::Query;
use super::rank::{self, Candidate};
use super::report::{Hit, Progress, Stage, Updated, Warning};
use super::sources::Sources;
use super::{vectors, words};
use crate::config::{Model, Settings};
use crate::policy::Policy;
use crate::protocol::Result;
use crate::sys::LogErr;

/// As many chunks are ranked as hits are asked for, within these bounds.
const FEWEST_CANDIDATES: usize = 200;
const MOST_CANDIDATES: usize = 10_000;
/// How long `search_soon` waits for the update.
const UPDATE_LIMIT: Duration = Duration::from_secs(15);

/// The search index of one workspace. Several processes can use it at once.
#[derive(Clone)]
pub struct Index {
    database: Database,
    sources: Sources,
}

impl Index {
    /// `policy` says which files are secret, and `cancel` cuts an update short.
    pub fn new(settings: &Settings, policy: Policy, cancel: CancellationToken) -> Result<Self> {
        let sources = Sources { settings: settings.clone(), policy, cancel };
        Ok(Self { database: Database::new(settings)?, sources })
    }

    /// Brings the index up to date with the files.
    pub fn update(&self, progress: impl Fn(Progress)) -> Result<Updated> {
        let words_lock = self.database.lock(Stage::Words)?;
        let mut updated = self.with_database(|db| words::update(db, &self.sources, &progress))?;
        drop(words_lock);
        if let Some(model) = self.embedding_model() {
            let _vectors_lock = self.database.lock(Stage::Vectors)?;
            updated.warning = self.with_database(|db| {
                match vectors::update(db, &self.sources, model, &progress) {
                    Ok(()) => Ok(None),
                    Err(error) => error.into_warning().map(Some),
                }
            })?;
        }
        Ok(updated)
    }

    /// Updates the index and searches it. If the update takes too long it goes on in the
    /// background, and the answer comes from what there is.
    pub fn search_soon(
        &self,
        query: &str,
        under: &str,
        limit: usize,
    ) -> Result<(Vec<Hit>, Option<Warning>)> {
        let (sender, outcome) = mpsc::channel();
        let index = self.clone();
        std::thread::spawn(move || sender.send(index.update(|_| {})).log_err());
        let update_warning = match outcome.recv_timeout(UPDATE_LIMIT) {
            Ok(updated) => updated?.warning,
            Err(_) => Some(Warning::Unfinished),
        };
        let (hits, search_warning) = self.search(query, under, limit)?;
        Ok((hits, search_warning.or(update_warning)))
    }

    /// Searches the index as it is. `under` is a path within the workspace, or empty.
    pub fn search(
        &self,
        text: &str,
        under: &str,
        limit: usize,
    ) -> Result<(Vec<Hit>, Option<Warning>)> {
        let query = Query::new(text);
        let most = limit.clamp(FEWEST_CANDIDATES, MOST_CANDIDATES);
        self.with_database(|db| {
            let mut matches = words::search(db, &query, under, most)?;
            let mut warning = query.is_cut.then_some(Warning::LongQuery);
            if let Some(model) = self.embedding_model() {
                match vectors::nearest(db, &self.sources, model, text, most) {
                    Ok(nearest) => matches = rank::fuse(&matches, &nearest),
                    Err(error) => warning = Some(error.into_warning()?),
                }
            }
            let mut candidates = Vec::new();
            for found in matches {
                if let Some(chunk) = database::load_chunk(db, found.chunk_id)?
                    && Path::new(&chunk.path).starts_with(under)
                {
                    candidates.push(Candidate { chunk, score: found.score });
                }
            }
            let ranked = rank::rank(&query, candidates).into_iter();
            let hits = ranked.filter_map(|candidate| self.hit(candidate)).take(limit).collect();
            Ok((hits, warning))
        })
    }

    /// `None` if the chunk's text can no longer be shown.
    fn hit(&self, Candidate { chunk, score }: Candidate) -> Option<Hit> {
        Some(Hit {
            text: self.sources.text(&chunk)?,
            path: chunk.path,
            start_line: chunk.first_line,
            end_line: chunk.last_line,
            score: (score * 1e4).round() / 1e4,
        })
    }

    fn embedding_model(&self) -> Option<&Model> {
        self.sources.settings.search.embedding.as_ref()
    }

    /// Runs `work`, and once more on a new index if the old one is damaged.
    fn with_database<T>(&self, work: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut outcome = self.database.open().and_then(|db| work(&db));
        if outcome.as_ref().is_err_and(database::is_damage) {
            outcome = self.rebuild().and_then(|db| work(&db));
        }
        outcome.map_err(|error| self.database.failure(error))
    }

    fn rebuild(&self) -> rusqlite::Result<Connection> {
        self.database.delete();
        let db = self.database.open()?;
        words::update(&db, &self.sources, &|_| {})?;
        Ok(db)
    }
}
