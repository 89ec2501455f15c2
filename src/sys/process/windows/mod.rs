//! Children on Windows. Each runs in a job object, which the system ends when elpis ends.

mod child;
mod command;
mod job;
mod streams;

pub use child::Child;
pub use streams::{Keyboard, SideFile, Stream, Tap, Terminal, null};

/// Jobs need no keeper.
pub fn run_keeper_if_asked() -> Option<std::process::ExitCode> {
    None
}
