//! The sandboxed commands' way to the network, host by host.
//!
//! `Network` gives each command a `Pass`, which holds its proxy. The pass's `Guard` judges each
//! connection by the session's `Grants`, asks the user (`question`), and keeps what the model has
//! to be told.

mod guard;
mod pass;
mod question;

pub use guard::{Grants, Guard};
pub use pass::{Network, Pass};
