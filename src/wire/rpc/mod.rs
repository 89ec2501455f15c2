//! JSON-RPC, a message a line, with requests going both ways.
//!
//! A `Link` carries `Message`s to and from one peer. A protocol on top of it is a set of types,
//! one for the parameters of each `Method`.

mod link;
mod message;

pub use link::Link;
pub use message::{Error, Id, Method, Request, or_default, to_value};
