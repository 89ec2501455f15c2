//! The conversation on the screen.
//!
//! A `Transcript` is a list of `Block`s. Each has a `Content` and caches its rows, which `rows`
//! and `steps` make. A `Splitter` cuts the answer in flight into blocks, and a `Viewport` renders only the
//! blocks in view.

mod block;
mod content;
mod conversation;
mod rows;
mod selection;
mod splitter;
mod steps;
mod viewport;

pub use conversation::Transcript;
pub use viewport::Viewport;
