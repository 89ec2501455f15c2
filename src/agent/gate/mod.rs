//! The one gate: each prepared call is judged, shown if need be, and then approved or refused.
//!
//! `deciding` is the flow. `dialog` builds the question, whose choices stand for `Decision`s, and
//! `unattended` words the refusal when nobody is there to ask. `review` keeps or reverts what a
//! command turned out to change. For that, `finding` judges the changes, and `outline` puts in words
//! what a diff would not show.

mod deciding;
mod dialog;
mod finding;
mod outline;
mod review;
#[cfg(test)]
mod tests;
mod unattended;

pub use deciding::{Decided, decide, decide_users_own};
pub use review::review;
