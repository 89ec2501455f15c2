//! Confining a command. A `Sandbox` holds the rules, and the system's back end enforces them:
//! Landlock and namespaces on Linux, Seatbelt on macOS, and nothing on Windows.
//!
//! The keeper starts a command with the back end's `wrapper` before it, and has `confine` do the
//! rest. On Linux, `Namespaces` give a session's commands a private network, which `Sockets` reach.

mod backend;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", all(unix, test)))]
mod macos;
#[cfg(not(target_os = "linux"))]
mod no_namespaces;
pub(super) mod rules;

pub use backend::{Backend, KNOWS_MOVES, KNOWS_UNIX_SOCKETS};
#[cfg(target_os = "linux")]
pub use linux::{Listeners, Namespaces, OwnPort, Sockets, backend, copy_all};
#[cfg(target_os = "linux")]
pub(super) use linux::{confine, create_namespaces, supply_sockets, wrapper};
#[cfg(target_os = "macos")]
pub use macos::backend;
#[cfg(target_os = "macos")]
pub(super) use macos::{confine, wrapper};
#[cfg(not(target_os = "linux"))]
pub use no_namespaces::{Listeners, Namespaces, OwnPort, Sockets, copy_all};
pub use rules::{Layer, Replacement, Sandbox, Shape, StandIn};

#[cfg(windows)]
pub fn backend() -> Backend {
    Backend::Missing
}
