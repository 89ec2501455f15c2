//! Slash commands. They live here so that every front end has the same ones.
//!
//! `table` lists the built-in commands, each of which is an async function in one of the other
//! files. `custom` runs the commands that stand for a prompt, and the `catalog` lists their files.

mod agents;
mod catalog;
mod context;
mod custom;
mod hooks;
mod jobs;
mod knowledge;
mod lists;
mod model;
mod network;
mod parse;
mod review;
mod review_files;
mod safety;
mod server_prompts;
mod servers;
mod sessions;
mod survey;
mod table;
mod tool_rules;
mod undo;
mod until;
mod usage;

pub use custom::run as run_custom;
pub use parse::split;
pub use survey::survey;
pub use table::{Builtin, announce, announce_builtins, find};
