//! Recording what a turn does to the files, and taking it back.
//!
//! `Undo` is the service: it compares the tree around each command, and logs what differs.
//! `History` reads the log for the turns whose changes stand. A `Plan` takes such changes back, one
//! `Step` a path, and merges around what the user has done since. All but `Undo`'s async methods
//! block, so they run inside `Journal::write`. A `Proposal` is a plan as the user is shown it.

mod history;
mod plan;
mod proposal;
mod revert;
#[cfg(test)]
mod tests;
mod watch;

pub use history::History;
pub use plan::{Plan, changes_since_start, names};
pub use proposal::Proposal;
pub use watch::Undo;
