//! What the editing tools share. A tool opens a `Target`, makes an `Edit` of it, and stages that.
//! Once the call is approved, `write` applies its edits.

pub mod edit;
pub mod target;
pub mod write;
