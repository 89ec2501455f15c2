//! Making streams, decoding them, and sending a reply back.

use serde_json::{Value, json};

use crate::config::{Endpoint, Model};
use crate::protocol::{Message, Reply, Request, Wire};
use crate::provider::client::Client;
use crate::provider::error::ProviderError;
use crate::provider::profile::{Facts, Profile};
use crate::provider::registry::dialect_for;
use crate::provider::stream::Stream;
use crate::text;

/// Decodes a body in pieces of this size. Returns what had come, and the error that ended it.
pub fn decode(wire: Wire, body: &[u8], piece: usize) -> (Reply, Option<ProviderError>) {
    let mut stream = Stream::new(dialect_for(wire), None);
    let fed = feed_in_pieces(&mut stream, body, piece);
    match fed.and_then(|()| stream.finish(&mut |_| {})) {
        Ok(reply) => (reply, None),
        Err(error) => (stream.reply, Some(error)),
    }
}

/// Feeds a body in pieces of this size, until the first error.
pub fn feed_in_pieces(stream: &mut Stream, body: &[u8], piece: usize) -> Result<(), ProviderError> {
    for bytes in body.chunks(piece) {
        stream.feed(bytes, &mut |_| {})?;
    }
    Ok(())
}

/// The events as a body. A string is sent as it is.
pub fn sse(events: &[Value]) -> Vec<u8> {
    let lines = events.iter().map(|event| format!("data: {}\n\n", text::of_json(event)));
    lines.collect::<String>().into_bytes()
}

/// A Chat event. An empty `finish` is none.
pub fn chunk(delta: Value, finish: &str) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": (!finish.is_empty()).then_some(finish)}]})
}

/// A Chat delta with a piece of a call.
pub fn fragment(index: Value, id: &str, arguments: &str) -> Value {
    let function = json!({"name": "f", "arguments": arguments});
    json!({"tool_calls": [{"index": index, "id": id, "function": function}]})
}

pub fn model_at(wire: Wire, address: &str) -> Model {
    Model::new("CHAT", "m", Endpoint::new(wire, address).unwrap())
}

/// The message that a reply of this model becomes.
pub fn message_from(model: &Model, reply: Reply) -> Message {
    let Reply { text, reasoning, calls, mut opaque, .. } = reply;
    if let Some(opaque) = &mut opaque {
        opaque.origin = Profile::new(model.clone(), Facts::default()).origin();
    }
    Message::Assistant { text, reasoning, calls, opaque }
}

/// The body of a request with these messages.
pub fn body_for(model: Model, messages: &[Message]) -> String {
    let request = Request { messages: messages.iter().collect(), ..Request::default() };
    Client::new(model).body(&request).json
}
