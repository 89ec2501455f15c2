//! Vectors for texts, from an OpenAI-compatible server or Ollama.

use std::time::Duration;

use serde_json::{Value, json};

use super::error::{Kind, ProviderError};
use super::http::Http;
use super::json::list;
use crate::config::Model;
use crate::protocol::Wire;
use crate::text::t;

/// One embedding model at one endpoint.
pub struct Embedder {
    http: Http,
    name: String,
}

impl Embedder {
    pub fn new(model: &Model) -> Self {
        Self { http: Http::new(model.endpoint.clone()), name: model.name.clone() }
    }

    /// A vector for each text, in the same order.
    pub async fn embed(
        &self,
        texts: &[String],
        timeout: Duration,
    ) -> Result<Vec<Vec<f32>>, ProviderError> {
        let mut body = json!({"model": self.name, "input": texts});
        let path = if self.http.endpoint.wire == Wire::Ollama {
            "api/embed"
        } else {
            body["encoding_format"] = json!("float");
            "embeddings"
        };
        let vectors = vectors(&self.http.json_within(timeout, path, Some(body)).await?);
        if vectors.len() != texts.len() || vectors.iter().any(Vec::is_empty) {
            return Err(ProviderError::new(Kind::Refused, t!("provider.no_vectors")));
        }
        Ok(vectors)
    }
}

/// OpenAI gives numbered rows under `data`, and Ollama a plain list under `embeddings`.
fn vectors(answer: &Value) -> Vec<Vec<f32>> {
    let mut rows: Vec<&Value> = list(&answer["data"]).iter().collect();
    rows.sort_by_key(|row| row["index"].as_u64());
    let numbered = rows.into_iter().map(|row| &row["embedding"]);
    numbered.chain(list(&answer["embeddings"])).map(vector).collect()
}

fn vector(numbers: &Value) -> Vec<f32> {
    list(numbers).iter().filter_map(Value::as_f64).map(|number| number as f32).collect()
}
