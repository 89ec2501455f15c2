//! All that differs by operating system, and what every floor needs from one: files, the console,
//! child processes and their sandbox, threads, and the debug log.
//!
//! `unix/` and `windows/` offer the same names, and one of them is compiled.
#![allow(unsafe_code, reason = "some system calls have no safe wrapper")]

pub mod console;
pub mod debug_log;
mod open_files;
mod paths;
pub mod process;
pub mod sandbox;
mod spelling;
mod stat;
mod threads;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use debug_log::LogErr;
pub use open_files::open_among;
pub use paths::{Canonical, ignores_case};
pub use spelling::is_direct;
pub use stat::{FileKind, Moment, Stat};
pub use threads::{LockExt, off_thread};
#[cfg(unix)]
pub use unix::{disk, files, programs, terminal};
#[cfg(windows)]
pub use windows::{disk, files, programs, terminal};
