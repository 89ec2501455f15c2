//! Another vendor's agent, as a child process that elpis talks to.
//!
//! An `ExternalAgent` is the process. Its `Adapter` speaks ACP or Codex's protocol, and turns what
//! the agent says into `Update`s, in which each thing that it does is an `ExternalCall`. Deciding
//! about those calls and logging them is for the floors above.

mod acp;
mod adapter;
mod agent;
mod call;
mod codex;
mod preset;

pub use adapter::{Ending, Place, Update};
pub use agent::ExternalAgent;
pub use call::{CallKind, ExternalCall};
