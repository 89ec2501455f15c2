//! What a model's tokens cost.

use serde::{Deserialize, Serialize};

use super::layers::Layers;
use super::values::parse_amount;
use crate::protocol::{Result, Usage};
use crate::text::t;

/// What writing to the cache costs, over fresh input, at the providers that count such writes.
const USUAL_WRITE: f64 = 1.25;

/// USD for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub cached: f64,
    pub output: f64,
    pub cache_write: Option<f64>,
}

impl Price {
    /// The price that the variables under a prefix give.
    pub fn under(layers: &Layers, prefix: &str) -> Result<Option<Self>> {
        layers.parsed(&format!("{prefix}_PRICE"), || t!("expected.price"), Self::parse)
    }

    /// Reads `input,cached,output[,cache_write]`.
    fn parse(text: &str) -> Option<Self> {
        let amounts: Vec<f64> = text.split([',', '，']).map(parse_amount).collect::<Option<_>>()?;
        match amounts[..] {
            [input, cached, output] => Some(Self { input, cached, output, cache_write: None }),
            [input, cached, output, cache_write] => {
                Some(Self { input, cached, output, cache_write: Some(cache_write) })
            }
            _ => None,
        }
    }

    /// The price of the tokens that a provider counts as written to its cache.
    pub fn counted_write(self) -> f64 {
        self.cache_write.unwrap_or(self.input * USUAL_WRITE)
    }

    /// The cost of this usage, in USD.
    pub fn of(self, usage: Usage) -> f64 {
        let fresh = usage.input.saturating_sub(usage.cached + usage.cache_write);
        let parts = [
            (fresh, self.input),
            (usage.cached, self.cached),
            (usage.cache_write, self.counted_write()),
            (usage.output, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price / 1e6).sum()
    }
}
