//! The half of the index that searches by meaning. Vectors are kept by the digest of their text,
//! so that nothing is embedded twice.

use std::time::Duration;

use rusqlite::{Connection, params};
use tokio::runtime::{Builder, Runtime};

use super::database::load_chunk;
use super::rank::Match;
use super::report::{Progress, Stage, Warning};
use super::sources::Sources;
use crate::config::Model;
use crate::protocol::{Failure, FailureKind};
use crate::provider::{Embedder, ImageFault, Kind, Patience, ProviderError};
use crate::text;

/// Together these are well inside what OpenAI takes.
const MOST_TEXTS: usize = 64;
const LONGEST_TEXT: usize = 6000;
/// A text of this many bytes is not shortened any further.
const SHORT_TEXT: usize = 400;
const BATCH_LIMIT: Duration = Duration::from_secs(600);
/// Search works without vectors, so an update soon gives up on them.
const RETRY_LIMIT: Duration = Duration::from_secs(4);
const QUERY_LIMIT: Duration = Duration::from_secs(20);

/// Why there are no vectors. Search goes on without the model, but not without the database.
pub enum VectorError {
    Database(rusqlite::Error),
    Model(Warning),
}

impl From<rusqlite::Error> for VectorError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error)
    }
}

impl VectorError {
    fn from_provider(error: ProviderError, model: &Model) -> Self {
        Self::Model(Warning::NoVectors { failure: error.explain(model), cause: error.message })
    }

    pub fn into_warning(self) -> rusqlite::Result<Warning> {
        match self {
            Self::Database(error) => Err(error),
            Self::Model(warning) => Ok(warning),
        }
    }
}

/// How much one request carries.
struct BatchSize {
    texts: usize,
    bytes_per_text: usize,
}

impl BatchSize {
    /// Makes requests smaller if that may mend the error, and returns whether it did.
    fn shrink_for(&mut self, error: &ProviderError) -> bool {
        let is_too_large = matches!(error.kind, Kind::Overflow | Kind::Images(ImageFault::TooMuch))
            || error.message.contains("too large");
        if is_too_large && self.bytes_per_text > SHORT_TEXT {
            self.texts = self.texts.div_ceil(2);
            self.bytes_per_text = self.bytes_per_text * 2 / 3;
            true
        } else if error.kind == Kind::Refused && self.texts > 1 {
            self.texts /= 2;
            true
        } else {
            false
        }
    }
}

/// The texts of one request, and the digest of each.
#[derive(Default)]
struct Batch {
    texts: Vec<String>,
    digests: Vec<i64>,
}

impl Batch {
    /// A chunk whose file has changed meanwhile is left for the next update.
    fn read(
        db: &Connection,
        sources: &Sources,
        chunk_ids: &[i64],
        bytes_per_text: usize,
    ) -> rusqlite::Result<Self> {
        let mut batch = Self::default();
        for id in chunk_ids {
            if let Some(chunk) = load_chunk(db, *id)?
                && let Some(body) = sources.text(&chunk)
            {
                let whole = format!("{}\n{body}", chunk.path);
                batch.texts.push(text::head(&whole, bytes_per_text).to_owned());
                batch.digests.push(chunk.digest);
            }
        }
        Ok(batch)
    }

    fn store(&self, db: &Connection, model: &Model, vectors: &[Vec<f32>]) -> rusqlite::Result<()> {
        let transaction = db.unchecked_transaction()?;
        let mut replace = db.prepare_cached("REPLACE INTO vectors VALUES (?, ?, ?)")?;
        for (digest, vector) in self.digests.iter().zip(vectors) {
            replace.execute(params![digest, model.name, quantize(vector)])?;
        }
        transaction.commit()
    }
}

/// Drops the vectors that are of no use, and embeds the chunks that have none.
pub fn update(
    db: &Connection,
    sources: &Sources,
    model: &Model,
    progress: &impl Fn(Progress),
) -> Result<(), VectorError> {
    db.execute(
        "DELETE FROM vectors WHERE model != ? OR digest NOT IN (SELECT digest FROM chunks)",
        [&model.name],
    )?;
    let missing = chunks_without_vectors(db)?;
    let runtime = runtime()?;
    let embedder = Embedder::new(model);
    let mut size = BatchSize { texts: MOST_TEXTS, bytes_per_text: LONGEST_TEXT };
    let mut done = 0;
    let fresh_patience = || Patience::new(false, Some(RETRY_LIMIT));
    let mut patience = fresh_patience();
    while done < missing.len() && !sources.cancel.is_cancelled() {
        let end = missing.len().min(done + size.texts);
        let batch = Batch::read(db, sources, &missing[done..end], size.bytes_per_text)?;
        if batch.texts.is_empty() {
            done = end;
            continue;
        }
        let request = embedder.embed(&batch.texts, BATCH_LIMIT);
        match runtime.block_on(sources.cancel.run_until_cancelled(request)) {
            None => break,
            Some(Ok(vectors)) => {
                batch.store(db, model, &vectors)?;
                done = end;
                patience = fresh_patience();
                progress(Progress { stage: Stage::Vectors, done, total: missing.len() });
            }
            Some(Err(error)) => {
                if size.shrink_for(&error) {
                    continue;
                }
                match patience.pause_after(&error, &model.endpoint) {
                    Some(pause) => std::thread::sleep(pause),
                    None => return Err(VectorError::from_provider(error, model)),
                }
            }
        }
    }
    Ok(())
}

/// The id of one chunk for each text that has no vector.
fn chunks_without_vectors(db: &Connection) -> rusqlite::Result<Vec<i64>> {
    let mut select = db.prepare(
        "SELECT min(id) FROM chunks WHERE digest NOT IN (SELECT digest FROM vectors)
         GROUP BY digest ORDER BY 1",
    )?;
    select.query_map([], |row| row.get(0))?.collect()
}

/// The chunks that are nearest to the query in meaning, the nearest first.
pub fn nearest(
    db: &Connection,
    sources: &Sources,
    model: &Model,
    query: &str,
    most: usize,
) -> Result<Vec<Match>, VectorError> {
    let texts = [sources.settings.secrets.hide(text::head(query, LONGEST_TEXT)).into_owned()];
    let vectors = runtime()?
        .block_on(Embedder::new(model).embed(&texts, QUERY_LIMIT))
        .map_err(|error| VectorError::from_provider(error, model))?;
    let wanted = quantize(&vectors.concat());
    let mut select = db.prepare(
        "SELECT id, vector FROM vectors JOIN chunks USING (digest)
         WHERE model = ? AND length(vector) = ?",
    )?;
    let rows = select.query_map(params![model.name, wanted.len() as i64], |row| {
        let score = similarity(&wanted, row.get_ref(1)?.as_blob()?);
        Ok(Match { chunk_id: row.get(0)?, score })
    })?;
    let mut matches: Vec<Match> = rows.collect::<Result<_, _>>()?;
    // In a small project every chunk is among the nearest, however far it is.
    let mean = matches.iter().map(|found| found.score).sum::<f64>() / matches.len() as f64;
    matches.retain(|found| found.score >= mean);
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    matches.truncate(most);
    Ok(matches)
}

/// The index works on plain threads, so its requests need a runtime of their own.
fn runtime() -> Result<Runtime, VectorError> {
    Builder::new_current_thread().enable_all().build().map_err(|error| {
        let cause = error.to_string();
        let failure = Failure::new(FailureKind::Io, cause.clone());
        VectorError::Model(Warning::NoVectors { failure, cause })
    })
}

/// A byte for each number: a quarter of the size, at no loss that shows in a ranking.
fn quantize(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().map(|number| number.abs()).fold(f32::MIN_POSITIVE, f32::max);
    vector.iter().map(|number| ((number / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

/// The cosine times the query's length, which is the same for every chunk.
fn similarity(query: &[u8], chunk: &[u8]) -> f64 {
    dot_product(query, chunk) / dot_product(chunk, chunk).sqrt().max(1.0)
}

fn dot_product(a: &[u8], b: &[u8]) -> f64 {
    let mut sum = 0;
    for (a, b) in a.iter().zip(b) {
        sum += i32::from(a.cast_signed()) * i32::from(b.cast_signed());
    }
    f64::from(sum)
}
