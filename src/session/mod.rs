//! A live session, on a thread of its own.
//!
//! A front end holds a `Handle`: commands go in, and events come out. On the session's thread,
//! `opening` gets from a command line to a `Session`, which has the present `Agent` and an `Inbox`
//! of input that waits. Then `listening` takes commands at any time, while `working` does one
//! piece of work at a time: a turn, a `slash` command or a command of the user's.

mod clouds;
mod completion;
pub mod export;
mod first_run;
mod handle;
mod holders;
mod inbox;
pub mod inventory;
mod learner;
mod listening;
pub mod listing;
mod login;
mod menus;
mod opening;
mod picker;
mod plan_offer;
mod resuming;
mod slash;
mod state;
mod status;
mod stored;
mod trust;
mod working;

pub use handle::Handle;
pub use opening::{Editor, Opening, Which};
pub use stored::{Stored, list};
