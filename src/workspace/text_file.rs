//! A file as text, and the way back to bytes that touches only what changed.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::access::open_regular;
use super::spans::changed_spans;
use crate::config::files::sniff;
use crate::protocol::MAX_INPUT_BYTES;

/// A file's text, with what it takes to write it back in the same encoding.
pub struct TextFile<'a> {
    pub text: String,
    bom: &'a [u8],
    body: &'a [u8],
    encoding: &'static Encoding,
    /// Some bytes did not decode, and stand in `text` as U+FFFD.
    lossy: bool,
    /// Its lines end in a lone `\r`, which stands in `text` as `\n`.
    pub has_cr_endings: bool,
}

impl<'a> TextFile<'a> {
    /// The bytes of a file that is small enough to edit. `None` if there is no such file.
    pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
        let mut file = match open_regular(path) {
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

    /// Decodes bytes in the encoding that they seem to have. `None` for a binary file.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (encoding, bom_length) = sniff(bytes)?;
        let (bom, body) = bytes.split_at(bom_length);
        let (text, lossy) = encoding.decode_without_bom_handling(body);
        let has_cr_endings = !text.contains('\n') && text.trim_end().contains('\r');
        let text = if has_cr_endings { text.replace('\r', "\n") } else { text.into_owned() };
        Some(Self { text, bom, body, encoding, lossy, has_cr_endings })
    }

    /// The file's bytes with `new` as its text. Unchanged text keeps its very bytes.
    pub fn with_text(&self, new: &str) -> Result<Vec<u8>, String> {
        let keeps_cr = self.has_cr_endings && !new.contains("\r\n");
        let with_cr = keeps_cr.then(|| new.replace('\n', "\r"));
        let stored = with_cr.as_deref().unwrap_or(new);
        if self.encoding == UTF_8 && !self.lossy {
            return Ok([self.bom, stored.as_bytes()].concat());
        }
        let changes = changed_spans(&self.text, new);
        let edges: Vec<usize> =
            changes.iter().flat_map(|change| [change.old.start, change.old.end]).collect();
        let byte_edges = self.byte_offsets(&edges);
        let mut bytes = self.bom.to_vec();
        let mut copied = 0;
        for (change, edges) in changes.into_iter().zip(byte_edges.chunks_exact(2)) {
            bytes.extend_from_slice(&self.body[copied..edges[0]]);
            bytes.extend(self.encode(&stored[change.new])?);
            copied = edges[1];
        }
        bytes.extend_from_slice(&self.body[copied..]);
        let (read_back, _) = self.encoding.decode_without_bom_handling(&bytes[self.bom.len()..]);
        if read_back != stored {
            return Err(format!(
                "the new text cannot be written exactly in the file's encoding, {}",
                self.encoding.name()
            ));
        }
        Ok(bytes)
    }

    fn encode(&self, text: &str) -> Result<Vec<u8>, String> {
        if self.lossy && text.contains('\u{fffd}') {
            let problem = "the change spans bytes that are not valid text (shown as \u{fffd}). \
                Edit around them";
            return Err(problem.to_owned());
        }
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(order).collect());
        }
        let is_unmappable = |c: &char| {
            let (_, _, failed) = self.encoding.encode(c.encode_utf8(&mut [0; 4]));
            failed
        };
        if let Some(c) = text.chars().filter(|c| !c.is_ascii()).find(is_unmappable) {
            return Err(format!(
                "the file is in {}, which has no character {c:?}. \
                 Use an escape or another character",
                self.encoding.name()
            ));
        }
        let (bytes, ..) = self.encoding.encode(text);
        Ok(bytes.into_owned())
    }

    /// The offsets in the bytes of these ascending offsets in the text.
    fn byte_offsets(&self, offsets: &[usize]) -> Vec<usize> {
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let mut scratch = [0; 32];
        let mut fed = 0;
        let mut decoded = 0;
        let mut located = Vec::with_capacity(offsets.len());
        for &offset in offsets {
            while decoded < offset && fed < self.body.len() {
                let is_last = fed + 1 == self.body.len();
                let (_, _, written, _) =
                    decoder.decode_to_utf8(&self.body[fed..=fed], &mut scratch, is_last);
                decoded += written;
                fed += 1;
            }
            // A bad sequence is only reported along with the character after it.
            located.push(fed.saturating_sub(decoded.saturating_sub(offset)));
        }
        located
    }
}
