//! What every floor needs from the operating system: the console, threads, and the debug log.

pub mod console;
pub mod debug_log;
mod threads;

pub use debug_log::LogErr;
pub use threads::{LockExt, off_thread};
