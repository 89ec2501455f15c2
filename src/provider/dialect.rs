//! What every wire protocol provides.

use serde_json::Value;

use super::error::ProviderError;
use super::profile::Profile;
use crate::config::Model;
use crate::protocol::{Opaque, Reply, Request};

/// One wire protocol: where a request goes, how it is written, and how its response is read.
pub trait Dialect {
    /// The path of a request, under the endpoint's base URL.
    fn path(&self, model: &Model) -> String;
    /// The request as JSON.
    fn body(&self, profile: &Profile, request: &Request) -> String;
    /// A decoder for one response.
    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Builds a reply from the events of one stream. Text and reasoning are only ever appended to.
pub trait Decoder {
    /// Adds one event to the reply. An event that is not understood is ignored.
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), ProviderError>;

    /// Whether an event has come after which the protocol has no other.
    fn is_closed(&self) -> bool {
        false
    }

    /// Completes the reply, and fails if the stream ended without saying so.
    /// `saw_done` is whether `[DONE]` came.
    fn finish(&mut self, reply: &mut Reply, saw_done: bool) -> Result<(), ProviderError>;
}

/// Data that goes back to the model with its reply. The client fills in the origin.
pub fn opaque(data: Value) -> Opaque {
    Opaque { origin: String::new(), data }
}
