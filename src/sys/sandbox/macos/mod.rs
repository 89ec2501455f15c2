//! The sandbox on macOS. Each command runs under `sandbox-exec`, with a Seatbelt `profile` made
//! from its rules. Apple does not document that language, so a `proof` comes before the first use.

mod profile;
mod proof;

#[cfg(target_os = "macos")]
pub use enforcing::{backend, confine, wrapper};

#[cfg(target_os = "macos")]
mod enforcing;
