//! Mending messages that a strict parser would drop, which would leave their requests waiting.
//!
//! Servers cut strings in the middle of a character, pass on bytes that are not UTF-8, and write
//! numbers that JSON does not have.

use std::borrow::Cow;

use rmcp::model::{ErrorData, RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

const NOT_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
/// The length of an escape such as `\u00e9`.
const ESCAPE_BYTES: usize = 6;

/// The part of a message that says what it is.
#[derive(Deserialize)]
struct Envelope {
    id: RequestId,
    method: Option<IgnoredAny>,
}

/// The message in a form that can be read. An answer that is past mending becomes an error.
pub fn message(text: &str) -> Cow<'_, str> {
    if serde_json::from_str::<ServerJsonRpcMessage>(text).is_ok() {
        return Cow::Borrowed(text);
    }
    let mended = json(text.trim_start_matches('\u{feff}'));
    if let Err(cause) = serde_json::from_str::<ServerJsonRpcMessage>(&mended)
        && let Ok(Envelope { id, method: None }) = serde_json::from_str(&mended)
    {
        tracing::debug!("an MCP answer cannot be read: {cause}");
        let error = ErrorData::parse_error("its answer is not a valid MCP message", None);
        return Cow::Owned(json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string());
    }
    Cow::Owned(mended)
}

/// The text with half characters replaced, control characters escaped, and `NaN` as null.
pub fn json(text: &str) -> String {
    let mut mended = String::with_capacity(text.len());
    let mut is_in_string = false;
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        if is_in_string && next == '\\' {
            length = copy_escape(rest, &mut mended);
        } else if is_in_string && next < ' ' {
            mended += &format!("\\u{:04x}", u32::from(next));
        } else if !is_in_string
            && let Some(word) = NOT_NUMBERS.iter().find(|word| rest.starts_with(**word))
        {
            length = word.len();
            mended += "null";
        } else {
            is_in_string ^= next == '"';
            mended.push(next);
        }
        rest = &rest[length..];
    }
    mended
}

/// Copies the escape that `text` starts with, and returns its length.
fn copy_escape(text: &str, mended: &mut String) -> usize {
    let length = match (code_unit(text, 0), code_unit(text, ESCAPE_BYTES)) {
        (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 2 * ESCAPE_BYTES,
        (Some(0xd800..=0xdfff), _) => {
            mended.push(char::REPLACEMENT_CHARACTER);
            return ESCAPE_BYTES;
        }
        _ => text.chars().take(2).map(char::len_utf8).sum(),
    };
    mended.push_str(&text[..length]);
    length
}

/// The number of the `\u` escape at this offset.
fn code_unit(text: &str, offset: usize) -> Option<u16> {
    let digits = text.get(offset..offset + ESCAPE_BYTES)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_broken_changes() {
        for (given, expected) in [
            (r#""a\ud83d""#, "\"a\u{fffd}\""),
            (r#""\ude00\ud83d\ud83d\ude00""#, "\"\u{fffd}\u{fffd}\\ud83d\\ude00\""),
            (r#""\\ud83d \" NaN""#, r#""\\ud83d \" NaN""#),
            ("[NaN, -Infinity, \"\t\"]", r#"[null, null, "\u0009"]"#),
            (r#""\é\"#, r#""\é\"#),
        ] {
            assert_eq!(json(given), expected);
        }
    }
}
