//! `elpis acp`: an Agent Client Protocol server on stdio, for editors.
//!
//! The `Server` answers what is about no session, and starts a `Thread` for each session that the
//! editor opens. The other files translate: prompts in, and updates and questions out.

mod markdown;
mod permission;
mod prompt;
mod server;
mod thread;
mod updates;

pub use server::run;
