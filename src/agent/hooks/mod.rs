//! The points of a conversation at which hooks run, and what their answers do.
//!
//! `firing` is what all have in common. `session` has those around a session and a turn, `calls`
//! those around a call, and `changed_files` those for what a command turned out to change.

pub mod calls;
mod changed_files;
mod firing;
pub mod session;
