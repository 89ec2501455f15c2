//! Confining a command. A `Sandbox` holds the rules, and the keeper calls `confine` to have the
//! system enforce them. Only Linux can: elsewhere `landlock_version` is zero and `confine` fails.

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod platform;
mod rules;
mod version;

pub(super) use platform::{confine, create_namespaces};
pub use rules::{Layer, Replacement, Sandbox, Shape, StandIn};
pub use version::{KNOWS_MOVES, KNOWS_UNIX_SOCKETS, landlock_version};
