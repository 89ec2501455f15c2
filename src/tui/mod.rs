//! The terminal UI.
//!
//! `App` is the whole state, and touches no terminal. `input` applies keys to it, `events` applies
//! the session's events, and `view` draws it. What it wants done in the world it leaves as
//! `Effect`s, which `event_loop` carries out on the `Terminal` and the session.

mod app;
mod clipboard;
mod composer;
mod dialog;
mod direction;
mod editor;
mod event_loop;
mod events;
mod history;
mod input;
mod palette;
mod popup;
mod render;
mod screen;
mod status_line;
mod terminal;
#[cfg(test)]
mod testing;
mod transcript;
mod view;
mod welcome;

pub use event_loop::run;
