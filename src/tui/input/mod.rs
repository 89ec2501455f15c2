//! What keys, pastes and the mouse do to the `App`.
//!
//! `routing` offers a key to the dialog, then to `search`, `suggestions`, `scrolling` and at last
//! the `prompt`. Each is given the time, so that tests need neither a terminal nor a clock.

mod layouts;
mod pictures;
mod prompt;
mod routing;
mod scrolling;
mod search;
mod slash;
mod suggestions;
#[cfg(test)]
mod tests;
