//! elpis's own API keys, which reach no child, log, store, export or prompt.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt;
use std::sync::Mutex;

use memchr::memmem;

use super::headers;
use super::layers::Layers;
use super::login::Login;
use super::role::Role;
use super::vendors::VENDORS;
use crate::protocol::Hash;
use crate::sys::{LockExt, LogErr};

/// What local servers take in place of a key.
const PLACEHOLDERS: [&str; 5] =
    ["lm-studio", "not-needed", "not-required", "no-key-required", "sk-no-key-required"];

/// The keys that this process has been given since it started, which every `Secrets` hides too.
static LEARNED: Mutex<Vec<Mask>> = Mutex::new(Vec::new());

/// The prefixes whose keys are hidden whether or not they are in use.
const USUAL_PREFIXES: [&str; 3] = ["CHAT", "TOOL", "EMBEDDING"];

/// The keys that are set, and the means to hide them.
#[derive(Clone, Default)]
pub struct Secrets {
    /// The variables that hold them.
    variables: Vec<String>,
    /// The longest key first, since one key may contain another.
    masks: Vec<Mask>,
}

/// A key, and the text that stands in for it.
#[derive(Clone)]
struct Mask {
    key: String,
    stand_in: String,
}

impl Mask {
    fn new(key: &str) -> Self {
        Self { key: key.to_owned(), stand_in: format!("[hidden key {}]", &Hash::of(key).0[..6]) }
    }
}

impl Secrets {
    /// The keys in every layer, also those that a higher layer overrides.
    pub fn find(layers: &Layers) -> Self {
        let mut prefixes = layers.prefixes();
        prefixes.extend(Role::ALL.map(|role| role.prefix(layers)));
        let mut variables = Vec::new();
        for prefix in prefixes.iter().map(String::as_str).chain(USUAL_PREFIXES) {
            for suffix in ["API_KEY", "API_KEY_COMMAND", "HEADERS"] {
                variables.push(format!("{prefix}_{suffix}"));
            }
        }
        for vendor in &VENDORS {
            let own = &vendor.variables;
            variables.extend(own.keys().chain(own.headers).map(str::to_owned));
        }

        let mut keys = Vec::new();
        for name in &variables {
            for value in layers.all(name).filter_map(|(value, _)| value.as_ref().ok()) {
                if name.ends_with("_HEADERS") {
                    keys.extend(headers::secret_values(value));
                } else if !name.ends_with("_COMMAND") {
                    keys.push(value.trim());
                }
            }
        }
        let login = Login::read(&layers.home).log_err().unwrap_or_default();
        if let Some(tokens) = &login.tokens {
            keys.extend([tokens.access.as_str(), &tokens.refresh]);
        }
        Self { variables, ..Self::of_values(keys) }
    }

    /// Hides a key that a command or a login has given, everywhere and from now on.
    pub fn learn(key: &str) {
        let mut learned = LEARNED.locked();
        if is_key(key) && learned.iter().all(|mask| mask.key != key) {
            learned.push(Mask::new(key));
        }
    }

    /// The variables that no child may inherit.
    pub fn variables(&self) -> Vec<String> {
        let mut variables = self.variables.clone();
        let masks = self.masks();
        // `CHAT_API_KEY=${MY_TOKEN}` leaves the key under a name of the user's too.
        for (name, value) in std::env::vars_os() {
            let value = value.to_string_lossy();
            let holds = |Mask { key, .. }: &Mask| {
                value.trim() == key || (key.len() >= 20 && value.contains(key))
            };
            if masks.iter().any(holds) {
                variables.push(name.to_string_lossy().into_owned());
            }
        }
        variables
    }

    /// Its own masks and the learned ones, the longest key first.
    fn masks(&self) -> Cow<'_, [Mask]> {
        let learned = LEARNED.locked();
        if learned.is_empty() {
            return Cow::Borrowed(&self.masks);
        }
        let mut masks = [self.masks.as_slice(), &learned].concat();
        masks.sort_by_key(|mask| Reverse(mask.key.len()));
        Cow::Owned(masks)
    }

    /// Hides those of these values that look like keys.
    pub fn of_values(mut keys: Vec<&str>) -> Self {
        keys.retain(|key| is_key(key));
        keys.sort_by_key(|key| (Reverse(key.len()), *key));
        keys.dedup();
        Self { variables: Vec::new(), masks: keys.into_iter().map(Mask::new).collect() }
    }

    /// The text with a stand-in for each key. It is borrowed if it held none.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for mask in self.masks().iter() {
            if text.contains(&mask.key) {
                text = Cow::Owned(text.replace(&mask.key, &mask.stand_in));
            }
        }
        text
    }

    pub fn hide_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for mask in self.masks().iter() {
            bytes = replace(bytes, &mask.key, &mask.stand_in);
        }
        bytes
    }

    /// Undoes `hide_bytes`, so that a file which held a key can be restored.
    pub fn reveal_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for mask in self.masks().iter() {
            bytes = replace(bytes, &mask.stand_in, &mask.key);
        }
        bytes
    }

    /// Whether the text holds the stand-in for a key.
    pub fn has_mask(&self, text: &str) -> bool {
        self.masks().iter().any(|mask| text.contains(&mask.stand_in))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(&self.variables).finish()
    }
}

/// Whether a value looks like a key. Hiding a placeholder or a plain word would garble ordinary
/// text.
fn is_key(value: &str) -> bool {
    let is_word = value.len() < 14 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    value.len() >= 8 && !is_word && !PLACEHOLDERS.contains(&value)
}

fn replace<'a>(bytes: Cow<'a, [u8]>, from: &str, to: &str) -> Cow<'a, [u8]> {
    let mut replaced = Vec::new();
    let mut copied = 0;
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
