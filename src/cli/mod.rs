//! The command line: reading it, and starting what it asks for.
//!
//! `parse` gives the `Arguments`, which hold the `SharedFlags` and perhaps a `Subcommand`. Where it
//! cannot, it prints `help` or explains the error in `usage`. `dispatch` then starts a front end,
//! or one of the small subcommands that the other files hold.

mod arguments;
mod dispatch;
mod doctor;
mod flags;
mod help;
mod knowledge;
mod login;
mod parse;
mod replay;
mod serve;
mod servers;
mod sessions;
mod subcommand;
mod usage;
mod worktree;

pub use dispatch::main;
