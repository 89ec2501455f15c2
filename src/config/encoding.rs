//! Telling text from other bytes, and which encoding it is in.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How far into a file a zero byte is looked for.
const BINARY_PROBE_BYTES: usize = 8192;
/// How much text a legacy encoding is guessed from.
const SAMPLE_BYTES: usize = 65_536;

/// The encoding of these bytes, which may be only the start of a file, and the length of its BOM.
/// `None` if they are not text.
pub fn sniff(bytes: &[u8]) -> Option<(&'static Encoding, usize)> {
    if let Some(marked) = Encoding::for_bom(bytes) {
        return Some(marked);
    }
    let start = &bytes[..bytes.len().min(BINARY_PROBE_BYTES)];
    let encoding = if start.contains(&0) {
        unmarked_utf16(start)?
    } else if is_mostly_utf8(bytes) {
        UTF_8
    } else {
        guess_legacy(bytes)
    };
    Some((encoding, 0))
}

/// These bytes as text, or `None` if they are not text. Damaged bytes are replaced, so the result
/// is for reading only.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (encoding, bom_length) = sniff(bytes)?;
    let (text, _had_errors) = encoding.decode_without_bom_handling(&bytes[bom_length..]);
    Some(text)
}

/// A few damaged bytes among many good characters are still UTF-8.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let mut multibyte_characters = 0;
    let mut errors = 0;
    for chunk in bytes.utf8_chunks() {
        multibyte_characters += chunk.valid().bytes().filter(|byte| *byte >= 0xC0).count();
        if !chunk.invalid().is_empty() {
            errors += 1;
        }
    }
    multibyte_characters >= errors * 4
}

/// Guesses from the text around and after the first byte that is not ASCII.
fn guess_legacy(bytes: &[u8]) -> &'static Encoding {
    let first = bytes.iter().position(|byte| !byte.is_ascii()).unwrap_or(0);
    let sample = &bytes[first.saturating_sub(64)..bytes.len().min(first + SAMPLE_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Deny)
}

/// UTF-16 without a BOM. It is recognised if two thirds of it are ASCII, which has a zero in every
/// other byte.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let (units, _odd_byte) = bytes.as_chunks::<2>();
    if units.contains(&[0, 0]) {
        return None;
    }
    let is_printable = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let is_mostly_ascii = |read_unit: fn([u8; 2]) -> u16| {
        let ascii =
            units.iter().filter(|unit| u8::try_from(read_unit(**unit)).is_ok_and(is_printable));
        ascii.count() * 3 > bytes.len()
    };
    if is_mostly_ascii(u16::from_le_bytes) {
        Some(UTF_16LE)
    } else if is_mostly_ascii(u16::from_be_bytes) {
        Some(UTF_16BE)
    } else {
        None
    }
}
