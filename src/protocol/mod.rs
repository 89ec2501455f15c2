//! Plain types that every floor shares: what is stored, what is live, and what goes to a model.

mod change;
mod choices;
mod entry;
mod event;
mod failure;
mod message;
mod question;
mod tool;
mod working_set;

pub use change::*;
pub use choices::*;
pub use entry::*;
pub use event::*;
pub use failure::*;
pub use message::*;
pub use question::*;
pub use tool::*;
pub use working_set::*;

/// The most that a file to edit, a prompt or one stream event may hold.
pub const MAX_INPUT_BYTES: usize = 16 << 20;
