//! The user's files: where a path really leads, and reading and writing them without damage.
//!
//! A `Workspace` resolves the paths that a model names. A `TextFile` is a file decoded, `edit` and
//! `patch` work out its new text, `diff` shows the change, and `write::Writer` stores it. The
//! `tracker` finds what a command changed in the files, `git` what it changed in the repository,
//! and `state` reads and restores a path for an undo.
//!
//! `lines`, `syntax`, `outline`, `notebook` and `picture` serve reading. `instructions`, `library`
//! and `agents` load the files that steer the model, and `front_matter` reads their fields.
//! `worktree` makes the checkouts of subagents and of `elpis -w`.

mod access;
pub mod agents;
pub mod diff;
pub mod edit;
pub mod front_matter;
pub mod git;
pub mod instructions;
pub mod library;
pub mod lines;
pub mod names;
pub mod notebook;
pub mod outline;
pub mod overview;
pub mod patch;
mod paths;
pub mod picture;
pub mod secret_values;
mod spans;
pub mod stamp;
pub mod state;
pub mod syntax;
mod text_file;
pub mod tracker;
pub mod worktree;
pub mod write;

pub use access::walk;
pub use paths::{Workspace, real_path, resolve_word};
pub use text_file::TextFile;
