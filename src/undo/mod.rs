//! Recording what a turn does to the files and the repository, and taking it back.
//!
//! One rule stands above all: bytes that exist nowhere else are removed or overwritten only if the
//! turn itself made them, and everything that the turn removed comes back. In doubt, a file stays.
//!
//! `Undo` is the service. A `Watch` compares the tree and the repository around a command and logs
//! what differs, less what `authorship` gives to another session. `History` reads the log for the
//! turns whose changes stand. A `Plan` takes such changes back, one `Step` a path, and merges
//! around what the user has done since. A `Proposal` is a plan as the user is shown it. Planning and
//! applying block, so they run inside `Journal::write`, as a `Work` that can be interrupted.

mod apply;
mod authorship;
mod caution;
mod command;
mod databases;
mod git_plan;
mod history;
mod merge;
mod plan;
mod presence;
mod preview;
mod proposal;
mod renames;
mod revert;
mod service;
mod session_diff;
mod step;
#[cfg(test)]
mod tests;
mod watch;
mod work;

pub use command::{CommandDiff, diffs_of, propose_files, revert_command, revert_files};
pub use history::{History, TurnChanges};
pub use merge::merge;
pub use plan::Plan;
pub use proposal::Proposal;
pub use renames::Rename;
pub use service::Undo;
pub use session_diff::SessionDiff;
pub use step::names;
pub use watch::Watch;
pub use work::Work;
