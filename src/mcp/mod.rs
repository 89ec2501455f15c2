//! The MCP client.
//!
//! `config` reads the files that name servers. The `Roster` makes a `Server` for each name,
//! and a `Hub` starts them side by side behind the first frame.
//! A `Server` outlives its `Connection`, which is opened again after a crash. It offers `Tool`s,
//! `Prompt`s and `Resource`s, and answers with `Content` or an `McpError`. rmcp's types do not leave
//! this module, and JSON does only as a schema.
//! The servers reach the user through the `Context` that they share.

mod catalog;
pub mod config;
mod connection;
mod content;
mod context;
mod error;
mod form;
mod form_dialog;
mod handler;
mod hub;
mod input_dialog;
mod mend;
pub mod oauth;
mod roster;
mod schema;
mod server;
mod subscription;
mod transport;

pub use catalog::{Prompt, PromptArgument, Tool};
pub use content::{CallResult, Content};
pub use error::McpError;
pub use hub::Hub;
pub use schema::Fitness;
pub use server::{Server, State};
