//! OpenAI Responses. A conversation is a flat list of items, and reasoning items are encrypted.
//! `request` has the types of a request, and `decoder` those of the events that answer it.

mod decoder;
mod request;

use super::dialect::{Decoder, Dialect};
use super::json;
use super::profile::Profile;
use crate::config::Model;
use crate::protocol::Request;

/// The `Dialect` of OpenAI's Responses API.
pub struct Responses;

impl Dialect for Responses {
    fn path(&self, _: &Model) -> String {
        "responses".to_owned()
    }

    fn body(&self, profile: &Profile, request: &Request) -> String {
        json::write(&request::body(profile, request))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decoder::ResponsesDecoder>::default()
    }
}
