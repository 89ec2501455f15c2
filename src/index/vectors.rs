//! Vectors for the chunks, kept by content, so that nothing is embedded twice.

use std::time::Duration;

use rusqlite::{Connection, params};

use super::{Index, Progress, StoreError};
use crate::config::Model;
use crate::protocol::{Failure, FailureKind};
use crate::provider::{Embedder, Kind};
use crate::text;

/// With `LONGEST_TEXT`, well inside what OpenAI takes. A server that refuses a batch gets smaller ones.
const BATCH: usize = 64;
const LONGEST_TEXT: usize = 6000;

/// A byte for each number: a quarter of the size, at no loss that shows in a ranking.
fn quantize(vector: &[f32]) -> Vec<u8> {
    let largest =
        vector.iter().fold(f32::MIN_POSITIVE, |largest, number| number.abs().max(largest));
    vector.iter().map(|number| ((number / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

fn similarity(a: &[u8], b: &[u8]) -> f64 {
    let dot = |a: &[u8], b: &[u8]| {
        f64::from(
            a.iter()
                .zip(b)
                .map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()))
                .sum::<i32>(),
        )
    };
    dot(a, b) / dot(b, b).sqrt().max(1.0)
}

fn runtime() -> Result<tokio::runtime::Runtime, Failure> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Failure::new(FailureKind::Io, error.to_string()))
}

impl Index {
    pub(super) fn update_vectors(
        &self,
        db: &Connection,
        model: &Model,
        progress: &impl Fn(Progress),
    ) -> Result<(), StoreError> {
        db.execute(
            "DELETE FROM vectors WHERE model != ? OR digest NOT IN (SELECT digest FROM chunks)",
            [&model.name],
        )?;
        let missing = "SELECT min(id) FROM chunks WHERE digest NOT IN (SELECT digest FROM vectors) GROUP BY digest ORDER BY 1";
        let missing: Vec<i64> =
            db.prepare(missing)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let (runtime, embedder) = (runtime()?, Embedder::new(model));
        let (mut done, mut batch, mut longest, mut failures) = (0, BATCH, LONGEST_TEXT, 0);
        while done < missing.len() && !self.cancel.is_cancelled() {
            let ids = &missing[done..missing.len().min(done + batch)];
            // A chunk whose file has changed meanwhile waits for the next update.
            let with_text = |chunk: super::Candidate| {
                Some((
                    text::head(&format!("{}\n{}", chunk.path, self.text(&chunk)?), longest)
                        .to_owned(),
                    chunk,
                ))
            };
            let (texts, chunks): (Vec<String>, Vec<_>) =
                super::candidates(db, ids.iter().map(|id| (*id, 0.0)))?
                    .into_iter()
                    .filter_map(with_text)
                    .unzip();
            if texts.is_empty() {
                done += ids.len();
                continue;
            }
            let request =
                self.cancel.run_until_cancelled(embedder.embed(&texts, Duration::from_secs(600)));
            match runtime.block_on(request).transpose() {
                Ok(vectors) => {
                    let transaction = db.unchecked_transaction()?;
                    for (chunk, vector) in chunks.iter().zip(vectors.unwrap_or_default()) {
                        db.prepare_cached("REPLACE INTO vectors VALUES (?, ?, ?)")?
                            .execute(params![chunk.digest, model.name, quantize(&vector)])?;
                    }
                    transaction.commit()?;
                    (done, failures) = (done + ids.len(), 0);
                    progress(Progress { embedding: true, done, total: missing.len() });
                }
                Err(fault)
                    if (fault.kind == Kind::Overflow || fault.message.contains("too large"))
                        && longest > 400 =>
                {
                    (batch, longest) = (batch.div_ceil(2), longest * 2 / 3)
                }
                Err(fault) if fault.kind == Kind::Refused && batch > 1 => batch /= 2,
                Err(fault) => {
                    failures += 1;
                    std::thread::sleep(
                        fault.retry_delay(2 * failures).ok_or_else(|| fault.explain(model))?,
                    );
                }
            }
        }
        Ok(())
    }

    /// Chunk ids, the nearest first.
    pub(super) fn nearest(
        &self,
        db: &Connection,
        model: &Model,
        query: &str,
        most: usize,
    ) -> Result<Vec<i64>, StoreError> {
        let texts = [self.settings.secrets.hide(text::head(query, LONGEST_TEXT)).into_owned()];
        let asked =
            runtime()?.block_on(Embedder::new(model).embed(&texts, Duration::from_secs(20)));
        let wanted = quantize(&asked.map_err(|fault| fault.explain(model))?.concat());
        let mut select = db.prepare("SELECT id, vector FROM vectors JOIN chunks USING (digest) WHERE model = ? AND length(vector) = ?")?;
        let scored = select.query_map(params![model.name, wanted.len() as i64], |row| {
            Ok((row.get(0)?, similarity(&wanted, row.get_ref(1)?.as_blob()?)))
        })?;
        let mut scored: Vec<(i64, f64)> = scored.collect::<Result<_, _>>()?;
        // In a small project every chunk is among the nearest, however far it is.
        let mean = scored.iter().map(|(_, score)| score).sum::<f64>() / scored.len() as f64;
        scored.retain(|(_, score)| *score >= mean);
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(scored.into_iter().take(most).map(|(id, _)| id).collect())
    }
}
