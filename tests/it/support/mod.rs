//! What the tests are made of. A `Site` is a scratch home and workspace in which the real binary
//! runs, headless or on a `Pty`. Its `Server` plays the model from a script of `Step`s, in any
//! `Wire` protocol, and refuses what a real provider would. A `Peer` plays an MCP server or a
//! hosted agent.

mod checks;
pub mod editor;
mod issuer;
mod peer;
mod picture;
mod process;
mod proxy;
mod pty;
mod request;
mod rules;
mod server;
mod site;
mod step;
mod wire;

pub use checks::{PATIENCE, eventually, has, has_all, has_each, lacks};
pub use issuer::{Account, CLIENT_ID, Issuer};
pub use peer::{Line, Peer};
pub use picture::{PNG_BASE64, png};
pub use process::*;
pub use pty::*;
pub use request::{Request, Wire};
pub use server::*;
pub use site::*;
pub use step::*;
pub use wire::{CACHED_TOKENS, OUTPUT_TOKENS};
