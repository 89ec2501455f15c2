//! Linux and macOS.

pub mod disk;
pub mod files;
pub mod programs;
pub mod terminal;
