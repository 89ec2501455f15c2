//! `mcp.json`, in the many ways that other programs have people write it.
//!
//! `load` reads a `ConfigFile` from each `Place`, with a `Definition` for each server. That becomes
//! a `Config` once its variables and each `Input` are filled in. `edit` adds a server to a file or
//! removes one.

mod definition;
mod edit;
mod entry;
mod file;
mod input;
mod place;

pub use definition::Definition;
pub use edit::edit;
pub use entry::{Config, Launch, OAuth, OAuthClient};
pub use file::{ConfigFile, load, survey};
pub use input::Input;
pub use place::project_file;
