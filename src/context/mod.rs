//! What the model sees: pure functions of the log.
//!
//! Applying a branch's entries in order gives a `WorkingSet`. Its `Item`s are the messages of the
//! next request, its `Ledger` has the facts that must outlive them, and its `Meter` counts tokens.
//! Before each request, a `Fitting` says what to log so that the request stays small: a `prune`,
//! which puts a `receipt` or an `excerpt` in the place of stale text; a `checkpoint`, which
//! replaces the older messages by one; or, as a last resort, a `squeeze`.

pub mod checkpoint;
pub mod checks;
mod evidence;
mod excerpt;
mod fitting;
mod item;
mod ledger;
pub mod meter;
pub mod prune;
pub mod receipt;
mod seen;
mod squeeze;
pub mod system;
#[cfg(test)]
mod testing;
mod topic;
mod wording;
mod working_set;

pub use fitting::{Fit, Fitting, room};
pub use item::Item;
pub use prune::Cache;
pub use wording::{UNKNOWN_EFFECT, attached, prompt_text, result_text};
pub use working_set::WorkingSet;
