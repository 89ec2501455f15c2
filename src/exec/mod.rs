//! Front ends that only ever append: `elpis exec`, `--plain`, and `elpis undo` and `redo`.
//!
//! Each gives the session's events to a `Printer`, which writes them as text or as JSON.

mod dialog;
mod json;
pub mod plain;
mod printer;
pub mod restore;
mod stdin;
mod text;
mod turn;

pub use turn::{Options, run};
