//! What every floor needs from the operating system: the console, threads, and the debug log.

pub mod console;
pub mod debug_log;
mod disk;
mod open_files;
mod own_port;
mod threads;

pub use debug_log::LogErr;
pub use disk::sync_file_system;
pub use open_files::open_among;
pub use own_port::OwnPort;
pub use threads::{LockExt, off_thread};
