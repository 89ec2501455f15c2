//! Running commands. `run` starts a `Command` and watches it. An `OutputPipe` drains what it prints
//! into a `Capture`, and one that lives on becomes a background job in `Jobs`. A `Ledger` tells
//! which of its parts failed.

pub mod capture;
mod clean;
pub mod command;
mod execution;
pub mod jobs;
mod launch;
mod ledger;
mod parts;
pub mod pipe;
pub mod run;
pub mod scope;
mod typing;
mod users_shell;
