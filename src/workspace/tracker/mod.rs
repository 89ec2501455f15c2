//! Finding out what a command did to the workspace's files, with or without git.
//!
//! The `Tracker` holds the `tree` in memory, with a stamp for each entry. A scan compares stamps, in
//! parallel, and lists again only the folders where one differs. Whether an entry is ignored is
//! decided when it is first seen, so a change to `.gitignore` never makes an old file look new.
//!
//! `coverage` says which ignored entries are worth keeping. `contents` holds the bytes of every
//! kept file, borrowed from git or copied to the `spool`. `record` turns a scan's differences into
//! changes for the log.

mod contents;
mod coverage;
mod record;
mod scanner;
mod spool;
mod tree;
mod unchanged;

pub use coverage::is_disposable;
pub use record::Recorded;
pub use scanner::{Shortfall, Tracker};
