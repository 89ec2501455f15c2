//! Anthropic Messages. A message is a list of content blocks, and thinking blocks are signed.
//! `request` has the types of a request, and `decoder` those of the events that answer it.

mod decoder;
mod request;

use super::dialect::{Decoder, Dialect};
use super::json;
use super::profile::Profile;
use crate::config::{Cloud, Model};
use crate::protocol::Request;

/// The `Dialect` of Anthropic's Messages API.
pub struct Anthropic;

impl Dialect for Anthropic {
    fn path(&self, model: &Model) -> String {
        if model.endpoint.cloud() == Some(Cloud::Vertex) {
            return format!("models/{}:streamRawPredict", model.name);
        }
        "messages".to_owned()
    }

    fn body(&self, profile: &Profile, request: &Request) -> String {
        let body = request::body(profile, request);
        if profile.model.endpoint.cloud() != Some(Cloud::Vertex) {
            return json::write(&body);
        }
        // Vertex has the model in the path and the version in the body.
        let mut body = serde_json::json!(body);
        if let Some(fields) = body.as_object_mut() {
            fields.shift_remove("model");
            fields.insert("anthropic_version".to_owned(), "vertex-2023-10-16".into());
        }
        json::write(&body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decoder::AnthropicDecoder>::default()
    }
}
