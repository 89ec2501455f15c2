//! Cutting a response body into JSON documents, be it server-sent events, one document a line,
//! or a single document from a server that does not stream.

use serde::de::IgnoredAny;

use super::error::{Kind, ProviderError};
use crate::protocol::MAX_INPUT_BYTES;
use crate::text::t;

/// Takes each document as soon as it is whole.
type Sink<'a> = dyn FnMut(&str) -> Result<(), ProviderError> + 'a;

/// Holds the part of a body that does not make a whole document yet.
#[derive(Default)]
pub struct Framer {
    /// The line that has not ended yet.
    line: Vec<u8>,
    /// The lines of a document that is not complete yet.
    data: String,
}

impl Framer {
    pub fn feed(&mut self, bytes: &[u8], sink: &mut Sink) -> Result<(), ProviderError> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.line.len() + self.data.len() + piece.len() > MAX_INPUT_BYTES {
                return Err(ProviderError::new(Kind::Refused, t!("provider.event_too_large")));
            }
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.end_line(sink)?;
            }
        }
        Ok(())
    }

    /// Passes on what is left when the body ends.
    pub fn finish(&mut self, sink: &mut Sink) -> Result<(), ProviderError> {
        self.end_line(sink)?;
        self.dispatch(sink)
    }

    fn end_line(&mut self, sink: &mut Sink) -> Result<(), ProviderError> {
        let bytes = std::mem::take(&mut self.line);
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            return self.dispatch(sink);
        }
        if [":", "event:", "id:", "retry:"].iter().any(|field| line.starts_with(field)) {
            return Ok(());
        }
        let data = line.strip_prefix("data:").map_or(line, str::trim_start);
        // Not every server leaves a blank line between documents.
        if self.data.is_empty()
            && (data == "[DONE]" || serde_json::from_str::<IgnoredAny>(data).is_ok())
        {
            return sink(data);
        }
        self.data.extend([data, "\n"]);
        Ok(())
    }

    fn dispatch(&mut self, sink: &mut Sink) -> Result<(), ProviderError> {
        let data = std::mem::take(&mut self.data);
        if data.trim().is_empty() { Ok(()) } else { sink(&data) }
    }
}
