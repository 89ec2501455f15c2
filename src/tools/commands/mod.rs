//! Running commands. `run` starts a `Command` and watches it. An `OutputPipe` drains what it prints
//! into a `Capture`, and one that lives on becomes a background job in `Jobs`.

pub mod capture;
pub mod command;
mod execution;
pub mod jobs;
mod launch;
pub mod pipe;
pub mod run;
