//! Whether a turn's changes were checked, as far as the log shows.
//!
//! A `Tally` keeps the latest commands and the place of the last change. `recognise` finds the test
//! and build runs in a command, and `outcome` tells how each of them ended.

mod outcome;
mod recognise;
mod tally;
#[cfg(test)]
mod tests;

pub use recognise::is_test_file;
pub use tally::Tally;
