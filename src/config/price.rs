//! What a model's tokens cost.

use super::values::parse_amount;
use crate::protocol::Usage;

/// USD for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub input: f64,
    pub cached: f64,
    pub output: f64,
    pub cache_write: f64,
}

impl Price {
    /// Reads `input,cached,output[,cache_write]`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let amounts: Vec<f64> = text.split([',', '，']).map(parse_amount).collect::<Option<_>>()?;
        match amounts[..] {
            [input, cached, output] => Some(Self { input, cached, output, cache_write: input }),
            [input, cached, output, cache_write] => {
                Some(Self { input, cached, output, cache_write })
            }
            _ => None,
        }
    }

    /// The cost of this usage, in USD.
    pub fn of(self, usage: Usage) -> f64 {
        let fresh = usage.input.saturating_sub(usage.cached + usage.cache_write);
        let parts = [
            (fresh, self.input),
            (usage.cached, self.cached),
            (usage.cache_write, self.cache_write),
            (usage.output, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price / 1e6).sum()
    }
}
