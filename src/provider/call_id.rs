//! The ids that tie a tool call to its result.

use crate::protocol::Hash;
use crate::text;

/// Starts the id of a call that came without one.
const OUR_PREFIX: &str = "elpis_";

/// An id for a call that came without a usable one.
pub fn new_call_id() -> String {
    format!("{OUR_PREFIX}{}", text::random_id(12))
}

/// The id, unless it is one of ours, which the server has never seen.
pub fn servers_id(id: &str) -> Option<&str> {
    (!id.starts_with(OUR_PREFIX)).then_some(id)
}

/// An id that every provider takes, whichever made it.
pub fn portable_id(id: &str) -> String {
    let is_plain =
        id.len() <= 40 && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_plain { id.to_owned() } else { format!("call_{}", Hash::of(id).short()) }
}
