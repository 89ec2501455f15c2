//! Ollama's own protocol, the only one of its four that can set the window. `request` has the
//! types of a request, and `decoder` reads the lines of JSON that answer it.

mod decoder;
mod request;

use super::dialect::{Decoder, Dialect};
use super::json;
use super::profile::Profile;
use crate::config::Model;
use crate::protocol::Request;

/// The `Dialect` of Ollama's own API.
pub struct Ollama;

impl Dialect for Ollama {
    fn path(&self, _: &Model) -> String {
        "api/chat".to_owned()
    }

    fn body(&self, profile: &Profile, request: &Request) -> String {
        json::write(&request::body(profile, request))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decoder::OllamaDecoder>::default()
    }
}
