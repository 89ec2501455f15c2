//! The ways into and out of the sandbox's private network.
//!
//! Out: `proxy` serves a command's HTTP and CONNECT requests, and `dial` makes each connection once
//! a `Gatekeeper` has admitted it. `Loopback` is the private network itself. It stands in for the
//! user's own ports inside, and forwards the ports of servers inside to the user.
//!
//! `fetch` gets a `Page` for elpis itself, by the same judgement.
//!
//! All of it is `Task`s on the session's thread, which sleep until a connection comes.

mod dial;
mod fetch;
mod http;
mod loopback;
mod page;
mod proxy;
mod relay;
mod task;

pub use dial::{Gatekeeper, Refusal};
pub use fetch::{FetchError, fetch};
pub use loopback::{Forwarding, Loopback};
pub use page::Page;
pub use proxy::{Proxy, UNREACHED};
