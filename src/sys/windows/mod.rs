//! Windows.

mod calls;
pub mod disk;
pub mod files;
pub mod programs;
pub mod terminal;

pub(super) use calls::check;
