//! Anthropic Messages. A message is a list of content blocks, and thinking blocks are signed.
//! `request` has the types of a request, and `decoder` those of the events that answer it.

mod decoder;
mod request;

use super::dialect::{Decoder, Dialect};
use super::json;
use super::profile::Profile;
use crate::protocol::Request;

/// The `Dialect` of Anthropic's Messages API.
pub struct Anthropic;

impl Dialect for Anthropic {
    fn path(&self, _: &str) -> String {
        "messages".to_owned()
    }

    fn body(&self, profile: &Profile, request: &Request) -> String {
        json::write(&request::body(profile, request))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decoder::AnthropicDecoder>::default()
    }
}
