//! Where a request puts its cache markers, for a provider that caches only at them.
//!
//! There may be four. One is on the system prompt and one at the end. The other two are here.

use super::profile::Profile;
use super::quirk::Quirk;
use crate::protocol::{Message, Request};

/// A marker finds an earlier entry only within twenty blocks. A step with this many calls, their
/// results and its own words comes near to that.
const MANY_CALLS: usize = 7;

/// The places of the messages that end in a marker.
pub fn marked(profile: &Profile, request: &Request) -> Vec<usize> {
    if profile.has(Quirk::NoCacheHints) {
        return Vec::new();
    }
    let mut counts = Vec::from_iter(request.settled);
    // The last request ended before the latest reply.
    let is_reply = |message: &&Message| matches!(message, Message::Assistant { .. });
    if let Some(latest) = request.messages.iter().rposition(is_reply)
        && request.messages[latest].calls().len() >= MANY_CALLS
    {
        counts.push(latest);
    }
    if profile.has(Quirk::NoAutomaticCache) {
        counts.push(request.messages.len());
    }
    counts.into_iter().filter_map(|count| count.checked_sub(1)).collect()
}
