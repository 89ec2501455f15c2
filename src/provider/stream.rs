//! A response body on its way to being a reply.

use super::dialect::{Decoder, Dialect, parse_event};
use super::framing::Framer;
use super::tags::Tags;
use super::{Delta, Fault, Kind, new_call_id};
use crate::protocol::{Call, MAX_INPUT_BYTES, Reply, Stop};
use crate::text::t;

/// Of the whole body, most of which is framing.
const LONGEST_BODY: usize = 16 * MAX_INPUT_BYTES;

pub struct Stream {
    framer: Framer,
    decoder: Box<dyn Decoder>,
    pub reply: Reply,
    tags: Option<Tags>,
    /// How much of the text has been through `tags`.
    sifted: usize,
    /// How much of the text and of the reasoning has been passed on.
    told: (usize, usize),
    received: usize,
    done: bool,
}

impl Stream {
    pub fn new(dialect: &dyn Dialect, tags: Option<Tags>) -> Self {
        let (framer, reply) = Default::default();
        Self {
            framer,
            decoder: dialect.decoder(),
            reply,
            tags,
            sifted: 0,
            told: (0, 0),
            received: 0,
            done: false,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.told != (0, 0) || !self.reply.calls.is_empty()
    }

    /// The reply is whole, whatever becomes of the connection.
    pub fn is_closed(&self) -> bool {
        self.done || self.decoder.is_closed()
    }

    pub fn feed(&mut self, bytes: &[u8], on_delta: &mut impl FnMut(Delta)) -> Result<(), Fault> {
        let mut framer = std::mem::take(&mut self.framer);
        let fed = framer.feed(bytes, &mut |data| self.document(data));
        (self.framer, self.received) = (framer, self.received + bytes.len());
        self.tell(on_delta);
        let arguments: usize = self.reply.calls.iter().map(|call| call.arguments.len()).sum();
        if self.told.0 + self.told.1 + arguments > 2 * MAX_INPUT_BYTES
            || self.received > LONGEST_BODY
        {
            return Err(Fault::new(Kind::Refused, t!("provider.endless")));
        }
        fed
    }

    fn document(&mut self, data: &str) -> Result<(), Fault> {
        if data == "[DONE]" {
            self.done = true;
            return Ok(());
        }
        self.decoder.event(&parse_event(data)?, &mut self.reply)?;
        if let Some(tags) = self.tags.as_mut().filter(|_| self.reply.text.len() > self.sifted) {
            tags.feed(&self.reply.text.split_off(self.sifted), &mut self.reply);
            self.sifted = self.reply.text.len();
        }
        Ok(())
    }

    fn tell(&mut self, on_delta: &mut impl FnMut(Delta)) {
        let Reply { text, reasoning, .. } = &self.reply;
        if let Some(new) = reasoning.get(self.told.1..).filter(|new| !new.is_empty()) {
            on_delta(Delta::Reasoning(new));
        }
        if let Some(new) = text.get(self.told.0..).filter(|new| !new.is_empty()) {
            on_delta(Delta::Text(new));
        }
        self.told = (text.len(), reasoning.len());
    }

    pub fn finish(&mut self, on_delta: &mut impl FnMut(Delta)) -> Result<Reply, Fault> {
        std::mem::take(&mut self.framer).finish(&mut |data| self.document(data))?;
        self.decoder.finish(&mut self.reply, self.done)?;
        if self.tags.take().is_some_and(|tags| tags.finish(&mut self.reply)) {
            // Its layout has the calls as text.
            self.reply.opaque.take_if(|opaque| opaque.data.is_array());
        }
        self.tell(on_delta);
        let cut = self.reply.stop == Stop::Length;
        for Call { id, arguments, .. } in &mut self.reply.calls {
            if !cut && matches!(arguments.trim(), "" | "null") {
                *arguments = "{}".to_owned();
            }
            if id.is_empty() {
                *id = new_call_id();
            }
        }
        Ok(std::mem::take(&mut self.reply))
    }
}
