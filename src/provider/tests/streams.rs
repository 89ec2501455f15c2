//! What the decoders make of streams that deviate.

use serde_json::{Value, json};

use super::samples::samples;
use super::support::{chunk, decode, sse};
use crate::protocol::Wire;

/// The reply in a line: reasoning, text, each call's id and arguments, and the ending.
fn outcome(wire: Wire, events: &[Value]) -> String {
    let (reply, error) = decode(wire, &sse(events), 1);
    let calls: String =
        reply.calls.iter().map(|call| format!("{}{}", call.id, call.arguments)).collect();
    let ending = match error {
        Some(error) => format!("{:?}", error.kind),
        None => format!("{:?}", reply.stop),
    };
    format!("{}|{}|{calls}|{ending}", reply.reasoning, reply.text)
}

#[test]
fn streams_that_deviate_are_understood() {
    for (name, wire, events, expected) in samples() {
        assert_eq!(outcome(wire, &events), expected, "{name}");
    }
}

#[test]
fn the_last_usage_counts_and_includes_reasoning() {
    let usage = |total: u64| {
        let mut event = chunk(json!({}), "stop");
        event["usage"] =
            json!({"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": total});
        event
    };
    let (reply, _) = decode(Wire::Chat, &sse(&[usage(11), usage(30)]), 9);
    assert_eq!(reply.usage.unwrap().output, 20);
}
