//! `mcp.json`, in the many ways that other programs have people write it.
//!
//! `load` finds and reads each `ConfigFile`, which holds a `Config` for each server. `edit` adds a
//! server to a file or removes one.

mod edit;
mod entry;
mod file;

pub use edit::edit;
pub use entry::{Config, Launch, OAuthClient};
pub use file::{ConfigFile, load, project_file};
