//! A question as a modal box.
//!
//! A `Dialog` takes keys and gives a `Reaction`. From top to bottom, its box has the `Details`,
//! which scroll, a `List` of rows to pick from, and a `Footer` with the keys or a line to type.

mod details;
mod footer;
mod list;
mod paint;
mod review;
mod state;
#[cfg(test)]
mod tests;

pub use state::{Dialog, Reaction};
