//! What lives as long as a workspace is open, whichever conversation is going on in it.
//!
//! `Services` holds it all, and none of it is a choice that the user can change in mid-session.
//! `Confiner` decides what each command's sandbox holds.

mod bundle;
mod confiner;
mod installed;
mod places;
mod read_only;

pub use bundle::{Services, base_policy};
pub use confiner::{Confiner, Reach, looks_denied};
pub use read_only::{ReadOnlyView, vet_git};
