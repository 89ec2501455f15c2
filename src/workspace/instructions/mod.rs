//! Instructions for the model: AGENTS.md, and what other agents have in its place.
//!
//! `places` lists the files that a folder has. A `Reading` takes each of them as a `Source`, with
//! the files that it imports (`markdown`) and the `Scope` that a `rule` gives it. `admission` keeps
//! out what is private.

mod admission;
mod confined;
mod markdown;
mod places;
mod reading;
mod rule;
mod scope;

pub use admission::Outside;
pub use confined::{any_case, read_confined};
pub use reading::{InstructionFile, Reading, Source};
