//! How a provider's prompt cache works, and what it costs.

use std::time::Duration;

/// Prices are in shares of that of a plain input token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tariff {
    /// A token that comes from the cache.
    pub read: f64,
    /// A token that does not.
    pub write: f64,
    pub output: f64,
    pub entries: CacheEntries,
    /// After this long without use, an entry is gone.
    pub lifetime: Duration,
}

/// Which prefixes of an earlier request are in the cache.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CacheEntries {
    Everywhere,
    /// Only those that ended at a marker, as at Anthropic.
    AtMarkers,
}
