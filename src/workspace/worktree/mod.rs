//! The git worktrees that elpis makes: a `Copy` for a subagent, and a `Named` one for a session.

mod copy;
mod files;
mod named;

pub use copy::Copy;
pub use files::Stored;
pub use named::{Leaving, Named};
