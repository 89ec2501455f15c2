//! Talking to a model: one request, its stream, and trying again.
//!
//! A [`Client`] stands for one model. Its `Profile` joins the user's settings with what `discovery`
//! has found out, the `catalogue`, and each `Quirk` that the server has shown by a refusal. The
//! `Dialect` of the model's wire protocol (`anthropic`, `chat`, `gemini`, `ollama` or `responses`)
//! writes the request, and `http` sends it. A `Stream` turns the response into [`Delta`]s and then
//! a reply: `framing` cuts it into events, the dialect's `Decoder` reads those, and `tags` finds
//! the reasoning and the calls that a model wrote as text. A [`ProviderError`] says what went wrong,
//! and [`Patience`] whether to try again. An [`Embedder`] asks for vectors rather than a reply.

mod anthropic;
mod cache;
mod call_id;
mod catalogue;
mod chat;
pub mod chatgpt;
mod client;
mod dialect;
mod discovery;
mod embedding;
mod error;
mod error_body;
mod framing;
mod gemini;
mod history;
mod http;
mod image_limits;
mod inflow;
mod json;
mod key_command;
mod markers;
mod ollama;
mod pace;
mod patience;
mod probe;
mod profile;
mod quirk;
mod ranking;
mod registry;
mod responses;
mod stream;
mod tags;
#[cfg(test)]
mod tests;
mod transport;

pub use call_id::new_call_id;
pub use catalogue::date as catalogue_date;
pub use client::Client;
pub use discovery::list_models;
pub use embedding::Embedder;
pub use error::{Kind, ProviderError};
pub use image_limits::{ImageFault, ImageLimits};
pub use patience::Patience;
pub use probe::Probed;
pub use stream::Delta;
pub use transport::{client_builder, client_for};
