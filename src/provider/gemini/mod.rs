//! Gemini's `generateContent`. A message is a list of parts, any of which may carry a signature.
//! `request` has the types of a request, and `decoder` those of the events that answer it.

mod decoder;
mod request;

use super::dialect::{Decoder, Dialect};
use super::json;
use super::profile::Profile;
use crate::config::Model;
use crate::protocol::Request;

/// The `Dialect` of Gemini's API.
pub struct Gemini;

impl Dialect for Gemini {
    fn path(&self, model: &Model) -> String {
        format!("models/{}:streamGenerateContent?alt=sse", model.name.trim_start_matches("models/"))
    }

    fn body(&self, profile: &Profile, request: &Request) -> String {
        json::write(&request::body(profile, request))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decoder::GeminiDecoder>::default()
    }
}
