//! Child processes. Each runs under a keeper, which sees to it that none outlives elpis.
//!
//! A `Program` says what to run, and in which `Sandbox` if any. Spawning it gives a `Child`, from
//! which a `Report` tells how it ended, or a `Piped`, which can also be spoken to. `Namespaces` are
//! shared by the sandboxed commands of a session, `Sockets` reach into them, and an `OutputCleaner`
//! makes the commands' output plain text.
#![allow(unsafe_code, reason = "passing descriptors to a child, and confining it, need it")]

mod child;
mod clean;
mod handover;
pub mod keeper;
mod messages;
mod namespaces;
mod piped;
mod sandbox;
mod sockets;
mod terminal;

pub use child::{Child, null};
pub use clean::OutputCleaner;
pub use messages::{Program, Report, SIDE_FILE};
pub use namespaces::Namespaces;
pub use piped::Piped;
pub use sandbox::{
    KNOWS_MOVES, KNOWS_UNIX_SOCKETS, Layer, Replacement, Sandbox, Shape, StandIn, landlock_version,
};
pub use sockets::{SocketKind, Sockets};
pub use terminal::Terminal;
