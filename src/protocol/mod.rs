//! Plain types that every floor shares, in three vocabularies.
//!
//! - Stored: the log is made of `Entry`s, such as a `Prompt`, a `Reply` or a `ToolResult`. Large
//!   content is a `Blob` beside it. All that an entry holds is a file format.
//! - Live: a front end sends `Command`s and draws `Event`s, among them each dialog's `Question`.
//! - Sent: a model gets a `Request` made of `Message`s.

mod blob;
mod change;
mod child;
mod choices;
mod editor;
mod entry;
mod event;
mod failure;
mod file;
mod id;
mod limits;
mod message;
mod plan;
mod prompt;
mod question;
mod reply;
mod step;
mod tariff;
mod tool;
mod tool_result;
mod verdict;
mod working_set;

pub use blob::*;
pub use change::*;
pub use child::{ChildEntry, ChildStart};
pub use choices::*;
pub use editor::*;
pub use entry::*;
pub use event::*;
pub use failure::*;
pub use file::*;
pub use id::*;
pub use limits::*;
pub use message::*;
pub use plan::*;
pub use prompt::*;
pub use question::*;
pub use reply::*;
pub use step::{ReadGroup, group_reads};
pub use tariff::*;
pub use tool::*;
pub use tool_result::*;
pub use verdict::*;
pub use working_set::*;
