//! Children on Linux and macOS. Each runs under a keeper, which ends it when elpis ends.

pub(in crate::sys) mod child;
mod descendants;
pub(in crate::sys) mod handover;
mod keeper;
mod messages;
mod streams;
mod terminal;

pub use child::Child;
pub use keeper::run_keeper_if_asked;
pub use streams::{SideFile, Stream, Tap, null};
pub use terminal::{Keyboard, Terminal};
