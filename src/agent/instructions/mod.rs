//! Bringing instructions to the model.
//!
//! Those that hold everywhere are in the system prompt. Those of a subfolder or a rule with globs
//! are appended once a call touches a path that they cover.

mod appending;
mod loading;

pub use appending::{append_due, begin, note_changes, screen};
