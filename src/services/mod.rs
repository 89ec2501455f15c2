//! What lives as long as a workspace is open, whichever conversation is going on in it.
//!
//! `Services` holds it all, and none of it is a choice that the user can change in mid-session.
//! `Confiner` decides what each command's sandbox holds, `openings` fits that to everyday work, and
//! `network` decides which hosts it reaches. Afterwards, an `Attempt` tells whether the sandbox was
//! in the command's way.

mod bundle;
mod caches;
mod confiner;
mod denial;
mod denied;
mod git_guard;
mod hidden_files;
mod installed;
mod mirrors;
mod network;
mod openings;
mod places;
mod read_only;
mod scratch;

pub use bundle::{Services, base_policy};
pub use caches::sources_of;
pub use confiner::{Confiner, Reach};
pub use denial::Attempt;
pub use network::{Grants, Guard, Pass};
pub use read_only::{ReadOnlyView, vet_git};
