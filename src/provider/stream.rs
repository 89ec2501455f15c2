//! A response body on its way to being a reply.

use std::time::Duration;

use serde_json::Value;

use super::call_id::new_call_id;
use super::dialect::{Decoder, Dialect};
use super::error::{Kind, ProviderError};
use super::framing::Framer;
use super::tags::TagParser;
use crate::protocol::{Call, MAX_INPUT_BYTES, Reply, Stop};
use crate::text::{self, t};

/// The most bytes of text, reasoning and arguments in a reply.
const LONGEST_REPLY: usize = 2 * MAX_INPUT_BYTES;
/// The most bytes in the whole body, most of which is framing.
const LONGEST_BODY: usize = 16 * MAX_INPUT_BYTES;

/// News of a reply that is still on its way.
pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// All deltas so far are void, and another attempt follows after this pause.
    Retry(String, Duration),
    /// Something that the user should know, such as a setting that the server refused.
    Notice(String),
}

/// Takes the bytes of one response, passes on what is new in them, and builds the reply.
pub struct Stream {
    framer: Framer,
    decoder: Box<dyn Decoder>,
    pub reply: Reply,
    tags: Option<TagParser>,
    /// How much of the text has been through `tags`.
    text_parsed: usize,
    /// How much of the text has been passed on.
    text_emitted: usize,
    reasoning_emitted: usize,
    bytes_received: usize,
    saw_done: bool,
}

impl Stream {
    pub fn new(dialect: &dyn Dialect, tags: Option<TagParser>) -> Self {
        Self {
            framer: Framer::default(),
            decoder: dialect.decoder(),
            reply: Reply::default(),
            tags,
            text_parsed: 0,
            text_emitted: 0,
            reasoning_emitted: 0,
            bytes_received: 0,
            saw_done: false,
        }
    }

    /// Whether the model has written anything yet.
    pub fn has_begun(&self) -> bool {
        self.text_emitted > 0 || self.reasoning_emitted > 0 || !self.reply.calls.is_empty()
    }

    /// Whether the reply is whole, whatever becomes of the connection.
    pub fn is_closed(&self) -> bool {
        self.saw_done || self.decoder.is_closed()
    }

    /// Takes the next bytes. What came before an error in them is still passed on.
    pub fn feed(
        &mut self,
        bytes: &[u8],
        on_delta: &mut impl FnMut(Delta),
    ) -> Result<(), ProviderError> {
        let mut framer = std::mem::take(&mut self.framer);
        let fed = framer.feed(bytes, &mut |data| self.decode(data));
        self.framer = framer;
        self.bytes_received += bytes.len();
        self.emit_deltas(on_delta);
        let arguments: usize = self.reply.calls.iter().map(|call| call.arguments.len()).sum();
        let written = self.text_emitted + self.reasoning_emitted + arguments;
        if written > LONGEST_REPLY || self.bytes_received > LONGEST_BODY {
            return Err(ProviderError::new(Kind::Refused, t!("provider.endless")));
        }
        fed
    }

    /// The reply, once the body has ended.
    pub fn finish(&mut self, on_delta: &mut impl FnMut(Delta)) -> Result<Reply, ProviderError> {
        std::mem::take(&mut self.framer).finish(&mut |data| self.decode(data))?;
        self.decoder.finish(&mut self.reply, self.saw_done)?;
        if let Some(tags) = self.tags.take() {
            let found_calls = tags.finish(&mut self.reply);
            if found_calls {
                // A layout would send those calls back a second time, as text.
                self.reply.opaque.take_if(|opaque| opaque.data.is_array());
            }
        }
        self.emit_deltas(on_delta);
        let is_cut = self.reply.stop == Stop::Length;
        for Call { id, arguments, .. } in &mut self.reply.calls {
            if !is_cut && matches!(arguments.trim(), "" | "null") {
                *arguments = "{}".to_owned();
            }
            if id.is_empty() {
                *id = new_call_id();
            }
        }
        Ok(std::mem::take(&mut self.reply))
    }

    fn decode(&mut self, data: &str) -> Result<(), ProviderError> {
        if data == "[DONE]" {
            self.saw_done = true;
            return Ok(());
        }
        self.decoder.event(&parse_event(data)?, &mut self.reply)?;
        if let Some(tags) = &mut self.tags
            && self.reply.text.len() > self.text_parsed
        {
            let new = self.reply.text.split_off(self.text_parsed);
            tags.feed(&new, &mut self.reply);
            self.text_parsed = self.reply.text.len();
        }
        Ok(())
    }

    fn emit_deltas(&mut self, on_delta: &mut impl FnMut(Delta)) {
        let reasoning = self.reply.reasoning.get(self.reasoning_emitted..).unwrap_or_default();
        if !reasoning.is_empty() {
            on_delta(Delta::Reasoning(reasoning));
        }
        let text = self.reply.text.get(self.text_emitted..).unwrap_or_default();
        if !text.is_empty() {
            on_delta(Delta::Text(text));
        }
        self.reasoning_emitted = self.reply.reasoning.len();
        self.text_emitted = self.reply.text.len();
    }
}

/// An event as JSON. Error events look alike in every protocol, so they are handled here.
fn parse_event(data: &str) -> Result<Value, ProviderError> {
    let Ok(event) = serde_json::from_str::<Value>(data) else {
        let message = t!("provider.garbled", start = text::one_line(data, 80));
        return Err(ProviderError::new(Kind::Spoilt, message));
    };
    if !event["error"].is_null() || event["type"] == "error" {
        return Err(ProviderError::from_event(&event));
    }
    Ok(event)
}
