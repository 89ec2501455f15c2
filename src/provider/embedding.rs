//! Vectors for texts, from an OpenAI-compatible server or Ollama.

use std::time::Duration;

use serde_json::{Value, json};

use super::dialect::list;
use super::http::Http;
use super::{Fault, Kind};
use crate::config::Model;
use crate::protocol::Wire;
use crate::text::t;

pub struct Embedder {
    http: Http,
    name: String,
}

impl Embedder {
    pub fn new(model: &Model) -> Self {
        Self { http: Http::new(model.endpoint.clone()), name: model.name.clone() }
    }

    pub async fn embed(
        &self,
        texts: &[String],
        patience: Duration,
    ) -> Result<Vec<Vec<f32>>, Fault> {
        let (path, body) = match self.http.endpoint.wire {
            Wire::Ollama => ("api/embed", json!({"model": self.name, "input": texts})),
            _ => (
                "embeddings",
                json!({"model": self.name, "input": texts, "encoding_format": "float"}),
            ),
        };
        let answer = self.http.json_within(patience, path, Some(body)).await?;
        let mut rows: Vec<&Value> = list(&answer["data"]).iter().collect();
        rows.sort_by_key(|row| row["index"].as_u64());
        let rows = rows.into_iter().map(|row| &row["embedding"]).chain(list(&answer["embeddings"]));
        let vectors: Vec<Vec<f32>> = rows
            .map(|row| {
                list(row).iter().filter_map(|number| Some(number.as_f64()? as f32)).collect()
            })
            .collect();
        let is_whole =
            vectors.len() == texts.len() && vectors.iter().all(|vector| !vector.is_empty());
        if is_whole {
            Ok(vectors)
        } else {
            Err(Fault::new(Kind::Refused, t!("provider.no_vectors")))
        }
    }
}
