//! What a built-in tool is.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::context::Context;
use super::prepared::{OrError, PreparedCall};
use crate::protocol::ToolKind;

/// A built-in tool. The type that implements it is the tool's arguments, and the schema that the
/// model is sent is derived from that type: a field's comment is its description.
///
/// Every word of the description and the schema is sent with every request, so keep them short.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const DESCRIPTION: &str;
    const KIND: ToolKind;
    const PRIORITY: Priority = Priority::Ordinary;
    /// The fields that the schema skips. Models know them from other agents.
    const UNLISTED: &[&str] = &[];

    /// Works out what the call would do, without doing it. This runs on a worker thread.
    fn prepare(self, context: &mut Context) -> OrError<PreparedCall>;
}

/// When a model is offered the tool. One with a small window gets only the essential ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    Essential,
    /// Essential where there are scripts or MCP servers, which are reached through it.
    Gateway,
    Ordinary,
    /// Ordinary, where somebody is there to answer.
    Attended,
    /// It is seldom used, so the model has to find it first. It can be called by its name.
    OnDemand,
}
