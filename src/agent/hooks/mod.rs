//! The points of a conversation at which hooks run, and what their answers do.
//!
//! `firing` is what all have in common, and `session` has those around a session and a turn. Those
//! around a call are in `hooked`, beside this module, since they lead to the gate.

pub mod firing;
pub mod session;
