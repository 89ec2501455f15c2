//! An open session's log, with the two things that follow it: the working set and the front end.
//!
//! `Journal` is the handle that everybody holds. It answers from memory at once, and does each
//! write on a worker thread, in the order asked, because a write can wait for the disk or another
//! process. `Log` is what such a write works on.

mod handle;
mod images;
mod log;

pub use handle::Journal;
pub use log::Log;
