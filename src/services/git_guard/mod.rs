//! Letting git work in the sandbox, while nothing that it is told there runs outside.
//!
//! `folders` finds where git keeps its files. A command writes its settings to `Drafts`, of which
//! only what `settings` finds harmless is saved. An `Audit` looks afterwards at what no mount could
//! guard, such as a repository that the command made. `whole` stops git before it does half a job.
//! `stand_ins` let it see that a hidden file has not changed.

mod audit;
mod changed;
mod drafts;
mod folders;
mod settings;
mod stand_ins;
mod whole;

pub use audit::Audit;
pub use changed::SettingsBefore;
pub use drafts::Drafts;
pub use folders::{git_folders, with_submodules, worktrees_under};
pub use stand_ins::add_stand_ins;
pub use whole::{REFUSAL, wrap_git};
