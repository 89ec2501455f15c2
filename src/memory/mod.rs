//! What the user should not have to say twice: keeping it, and choosing what a turn needs.
//!
//! `Memories` is the service, over the project's store and the user's. `extract` finds candidates
//! in the user's words, `check` says what may be kept, and `ranking` compares memories with a
//! prompt and with each other.

mod check;
pub mod extract;
mod ranking;
mod service;

pub use service::Memories;
