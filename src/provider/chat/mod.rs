//! OpenAI Chat Completions, and the many servers that speak it. No two of them agree on the
//! fields, so `request` and `decoder` work on untyped JSON.

mod decoder;
mod request;

use super::dialect::{Decoder, Dialect};
use super::json;
use super::profile::Profile;
use crate::config::Model;
use crate::protocol::Request;

/// The `Dialect` of Chat Completions.
pub struct Chat;

impl Dialect for Chat {
    fn path(&self, _: &Model) -> String {
        "chat/completions".to_owned()
    }

    fn body(&self, profile: &Profile, request: &Request) -> String {
        json::write(&request::body(profile, request))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decoder::ChatDecoder>::default()
    }
}
