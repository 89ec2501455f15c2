//! Replacing the older messages by one that says what matters about them.
//!
//! `draft` chooses which messages go. A model, the narrator, reads the `Draft`'s transcript and
//! writes a narrative. `Draft::finish` then lays out a `Page`: the user's own words and the
//! ledger's facts come first, and the narrative takes what room is left.

mod draft;
mod page;
#[cfg(test)]
mod tests;

pub use draft::{Draft, NARRATOR, TooLarge, draft, handover};
