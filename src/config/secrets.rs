//! elpis's own API keys, which reach no child, log, store, export or prompt.

use std::borrow::Cow;
use std::fmt;

use memchr::memmem;

use super::{Layers, Role};
use crate::protocol::Hash;

/// What local servers take in place of a key.
const PLACEHOLDERS: [&str; 5] =
    ["lm-studio", "not-needed", "not-required", "no-key-required", "sk-no-key-required"];

/// Hiding a placeholder or a plain word would garble ordinary text.
fn is_key(value: &str) -> bool {
    let is_word = value.len() < 14 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    value.len() >= 8 && !is_word && !PLACEHOLDERS.contains(&value)
}

#[derive(Clone, Default)]
pub struct Secrets {
    /// The variables that hold them.
    pub variables: Vec<String>,
    /// Each key, and the text that stands in for it.
    masks: Vec<(String, String)>,
}

impl Secrets {
    pub fn find(layers: &Layers) -> Self {
        let mut prefixes = layers.prefixes();
        prefixes.extend(Role::ALL.map(|role| role.prefix(layers)));
        let prefixes = prefixes.iter().map(String::as_str).chain([
            "CHAT",
            "TOOL",
            "EMBEDDING",
            "OPENAI",
            "ANTHROPIC",
            "GEMINI",
        ]);
        let variables: Vec<String> = prefixes.map(|prefix| format!("{prefix}_API_KEY")).collect();
        let values = variables
            .iter()
            .flat_map(|name| layers.all(name))
            .filter_map(|(value, _)| value.as_deref().ok());
        let mut keys: Vec<&str> = values.map(str::trim).filter(|value| is_key(value)).collect();
        keys.sort_by_key(|key| (std::cmp::Reverse(key.len()), *key));
        keys.dedup();
        let masks = keys
            .iter()
            .map(|key| ((*key).to_owned(), format!("[hidden key {}]", &Hash::of(key).0[..6])))
            .collect();
        Self { variables, masks }
    }

    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.masks.iter().fold(Cow::Borrowed(text), |text, (key, mask)| {
            if text.contains(key) { text.replace(key, mask).into() } else { text }
        })
    }

    pub fn hide_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.masks.iter().fold(Cow::Borrowed(bytes), |bytes, (key, mask)| replace(bytes, key, mask))
    }

    /// Undoes `hide_bytes`, so that a file which held a key can be restored.
    pub fn reveal_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.masks.iter().fold(Cow::Borrowed(bytes), |bytes, (key, mask)| replace(bytes, mask, key))
    }

    pub fn has_mask(&self, text: &str) -> bool {
        self.masks.iter().any(|(_, mask)| text.contains(mask))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(&self.variables).finish()
    }
}

fn replace<'a>(bytes: Cow<'a, [u8]>, from: &str, to: &str) -> Cow<'a, [u8]> {
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for at in memmem::find_iter(&bytes, from) {
        replaced.extend_from_slice(&bytes[copied..at]);
        replaced.extend_from_slice(to.as_bytes());
        copied = at + from.len();
    }
    if copied == 0 {
        return bytes;
    }
    replaced.extend_from_slice(&bytes[copied..]);
    Cow::Owned(replaced)
}
