//! The ways into and out of the sandbox's private network.
//!
//! Out: `proxy` serves a command's HTTP and CONNECT requests, and `dial` makes each connection once
//! a `Gatekeeper` has admitted it. `Loopback` is the private network itself. It stands in for the
//! user's own ports inside, and forwards the ports of servers inside to the user.
//!
//! All of it is `Task`s on the session's thread, which sleep until a connection comes.

mod dial;
mod http;
mod listening;
mod loopback;
mod proxy;
mod relay;
mod task;

pub use dial::{Gatekeeper, Refusal};
pub use loopback::{Forwarding, Loopback};
pub use proxy::{Proxy, UNREACHED};
