//! Talking to a model: one request, its stream, and trying again.
//!
//! A [`Client`] stands for one model. Its `Profile` joins the user's settings with what `discovery`
//! has found out, and with each `Quirk` that the server has shown by refusing a request. The
//! `Dialect` of the model's wire protocol (`anthropic`, `chat`, `gemini`, `ollama` or `responses`)
//! writes the request, and `http` sends it. A `Stream` turns the response into [`Delta`]s and then
//! a reply: `framing` cuts it into events, the dialect's `Decoder` reads those, and `tags` finds
//! the reasoning and the calls that a model wrote as text. A [`ProviderError`] says what went wrong
//! and whether another try could help. An [`Embedder`] asks for vectors rather than a reply.

mod anthropic;
mod cache;
mod call_id;
mod chat;
mod client;
mod dialect;
mod discovery;
mod embedding;
mod error;
mod framing;
mod gemini;
mod history;
mod http;
mod json;
mod key_command;
mod ollama;
mod pace;
mod profile;
mod quirk;
mod ranking;
mod registry;
mod responses;
mod stream;
mod tags;
#[cfg(test)]
mod tests;

pub use call_id::new_call_id;
pub use client::Client;
pub use discovery::list_models;
pub use embedding::Embedder;
pub use error::{Kind, ProviderError};
pub use http::client_for;
pub use stream::Delta;
