//! The workspace's repository, through git's plumbing.
//!
//! `command` runs git so that nothing of the repository's runs with it. `Objects` lends the contents
//! that git has packed. A `Snapshot` is where HEAD, the refs, the stash and the index stand, and a
//! `RepositoryWatch` tells what a command did to them. `apply` makes one such change. `survey`
//! finds out whether reading it is safe, and `index` which of some paths it tracks.

mod apply;
mod command;
pub mod index;
mod objects;
mod snapshot;
pub mod survey;
mod watch;

pub use apply::{apply, has_object, is_on_remote, subject};
pub use command::output;
pub use objects::{Objects, holds, index};
pub use snapshot::Snapshot;
pub use watch::RepositoryWatch;
