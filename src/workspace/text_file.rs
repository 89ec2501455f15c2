//! A file as text, and the way back to bytes that touches only what changed.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::diff;
use crate::config::files::sniff;
use crate::protocol::MAX_INPUT_BYTES;

pub struct TextFile<'a> {
    pub text: String,
    bom: &'a [u8],
    body: &'a [u8],
    encoding: &'static Encoding,
    /// Some bytes did not decode, and stand in `text` as U+FFFD.
    lossy: bool,
}

impl<'a> TextFile<'a> {
    /// The bytes of a file that is small enough to edit. `None` if there is no such file.
    pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
        let mut file = match super::open_regular(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        if file.metadata()?.len() > MAX_INPUT_BYTES as u64 {
            return Err(io::Error::other("it is over the 16 MiB limit for a file to edit"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// `None` for a binary file.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (encoding, bom) = sniff(bytes)?;
        let (bom, body) = bytes.split_at(bom);
        let (text, lossy) = encoding.decode_without_bom_handling(body);
        Some(Self { text: text.into_owned(), bom, body, encoding, lossy })
    }

    /// The file's bytes with `new` as its text. Unchanged text keeps its very bytes.
    pub fn with_text(&self, new: &str) -> Result<Vec<u8>, String> {
        if self.encoding == UTF_8 && !self.lossy {
            return Ok([self.bom, new.as_bytes()].concat());
        }
        let changes = diff::changed_spans(&self.text, new);
        let edges: Vec<usize> = changes.iter().flat_map(|(old, _)| [old.start, old.end]).collect();
        let spans = self.byte_offsets(&edges);
        let (mut bytes, mut copied) = (self.bom.to_vec(), 0);
        for ((_, inserted), span) in changes.iter().zip(spans.chunks_exact(2)) {
            bytes.extend_from_slice(&self.body[copied..span[0]]);
            bytes.extend(self.encode(new, inserted)?);
            copied = span[1];
        }
        bytes.extend_from_slice(&self.body[copied..]);
        if self.encoding.decode_without_bom_handling(&bytes[self.bom.len()..]).0 != new {
            return Err(format!(
                "the new text cannot be written exactly in the file's encoding, {}",
                self.encoding.name()
            ));
        }
        Ok(bytes)
    }

    fn encode(&self, text: &str, span: &Range<usize>) -> Result<Vec<u8>, String> {
        let text = &text[span.clone()];
        if self.lossy && text.contains('\u{fffd}') {
            return Err("the change spans bytes that are not valid text (shown as \u{fffd}). Edit around them".to_owned());
        }
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(order).collect());
        }
        let unmappable = |c: &char| self.encoding.encode(c.encode_utf8(&mut [0; 4])).2;
        match text.chars().filter(|c| !c.is_ascii()).find(unmappable) {
            Some(c) => Err(format!(
                "the file is in {}, which has no character {c:?}. Use an escape or another character",
                self.encoding.name()
            )),
            None => Ok(self.encoding.encode(text).0.into_owned()),
        }
    }

    /// The offsets in the bytes of these ascending offsets in the text.
    fn byte_offsets(&self, offsets: &[usize]) -> Vec<usize> {
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let (mut fed, mut decoded, mut scratch) = (0, 0, [0; 32]);
        let locate = |&offset: &usize| {
            while decoded < offset && fed < self.body.len() {
                decoded += decoder
                    .decode_to_utf8(&self.body[fed..=fed], &mut scratch, fed + 1 == self.body.len())
                    .2;
                fed += 1;
            }
            // A bad sequence is only reported along with the character after it.
            fed.saturating_sub(decoded.saturating_sub(offset))
        };
        offsets.iter().map(locate).collect()
    }
}
