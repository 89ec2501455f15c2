//! One SQLite database for each repository: its sessions, their entries and blobs, and memories.
//!
//! `Store` is the open database, and `database` says how it is read, written and reopened. Its
//! methods are grouped by table: `sessions` keeps a `SessionInfo` for each session and the `Lock`
//! of whoever writes to it, `log` their entries, `drafts` the answer in flight, `blobs` what is
//! too large for an entry, and `memories` each `Memory`. `search`, `copy` and `folders` search,
//! fork and choose sessions.
//!
//! `projects` says where the file is, and `schema` what is in it. `salvage` rebuilds a damaged
//! one, and `merge` takes in one that a worktree has of its own. What the user should hear of all
//! this waits in `notices`.

mod blobs;
mod copy;
mod database;
mod drafts;
mod error;
mod folders;
mod log;
mod memories;
mod merge;
mod notices;
pub mod projects;
mod salvage;
mod schema;
mod search;
mod sessions;
#[cfg(test)]
mod tests;

pub use database::Store;
pub use memories::Memory;
pub use search::Hit;
pub use sessions::{Lock, SessionInfo};
