//! What the two forms of output have in common.

use crate::protocol::{Event, Outcome, Result};

/// Writes a session's events. An error means that the output is closed or full.
pub trait Printer {
    fn event(&mut self, event: &Event) -> Result<()>;
    /// The turn is over.
    fn done(&mut self, outcome: &Outcome) -> Result<()>;
}
