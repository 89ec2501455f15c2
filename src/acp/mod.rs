//! `elpis acp`: an Agent Client Protocol server on stdio, for editors.
//!
//! The `Server` answers what is about no session, and starts a `Thread` for each session that the
//! editor opens. A thread holds its session through a `Lease`, which lets it go while it is idle.
//! The other files translate: prompts and choices in, and updates and questions out.

mod auth;
mod lease;
mod markdown;
mod options;
mod permission;
mod prompt;
mod server;
mod thread;
mod updates;

pub use server::run;
