//! The events of a Responses stream, and the reply that they make.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::protocol::{Call, Reply, Stop, Usage};
use crate::provider::dialect::{Decoder, opaque};
use crate::provider::error::ProviderError;
use crate::provider::json::{self, Count, Lenient, Text};

#[derive(Default, Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "response.output_text.delta", alias = "response.refusal.delta")]
    TextDelta { delta: Text },
    #[serde(rename = "response.reasoning_summary_text.delta")]
    #[serde(alias = "response.reasoning_text.delta")]
    ReasoningDelta { delta: Text },
    /// The item is an [`Item`]. It stays JSON because it may have to go back unchanged.
    #[serde(rename = "response.output_item.done")]
    ItemDone { item: Lenient<Value> },
    #[serde(rename = "response.completed")]
    Completed { response: Lenient<Response> },
    #[serde(rename = "response.incomplete")]
    Incomplete { response: Lenient<Response> },
    #[serde(rename = "response.failed")]
    Failed { response: Lenient<Value> },
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        content: Lenient<Vec<Lenient<ContentPart>>>,
    },
    Reasoning {
        encrypted_content: Text,
        content: Lenient<Vec<Lenient<ContentPart>>>,
    },
    FunctionCall {
        id: Lenient<Option<String>>,
        call_id: Text,
        name: Text,
        arguments: Text,
    },
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
struct ContentPart {
    text: Text,
}

/// The whole response, as the last event repeats it.
#[derive(Default, Deserialize)]
struct Response {
    output: Lenient<Vec<Value>>,
    incomplete_details: Lenient<IncompleteDetails>,
    usage: Lenient<Option<TokenUsage>>,
}

#[derive(Default, Deserialize)]
struct IncompleteDetails {
    reason: Text,
}

#[derive(Deserialize)]
struct TokenUsage {
    input_tokens: Count,
    input_tokens_details: Lenient<InputDetails>,
    output_tokens: Count,
}

#[derive(Default, Deserialize)]
struct InputDetails {
    cached_tokens: Count,
    cache_write_tokens: Count,
}

/// The `Decoder` of one reply, which it builds as the events come.
#[derive(Default)]
pub struct ResponsesDecoder {
    /// The finished items, as they go back. Ids and indices differ between servers while an item
    /// streams, so only these count.
    layout: Vec<Value>,
    has_streamed_text: bool,
    ended: bool,
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        match json::read(event) {
            Event::TextDelta { delta } => {
                reply.text += &delta;
                self.has_streamed_text = true;
            }
            Event::ReasoningDelta { delta } => reply.reasoning += &delta,
            Event::ItemDone { item } => self.add_item(item.0, reply),
            Event::Completed { response } => self.end(response.0, reply),
            Event::Incomplete { response } => {
                let is_filtered = *response.incomplete_details.reason == "content_filter";
                reply.stop = if is_filtered { Stop::Refusal } else { Stop::Length };
                self.end(response.0, reply);
            }
            Event::Failed { response } => return Err(ProviderError::from_event(&response)),
            Event::Unknown => {}
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        self.ended
    }

    fn finish(&mut self, reply: &mut Reply, _: bool) -> Result<(), ProviderError> {
        let is_reasoning = |item: &Value| item["type"] == "reasoning";
        // Reasoning is refused without the item that followed it.
        while self.layout.last().is_some_and(is_reasoning) {
            self.layout.pop();
        }
        if self.layout.iter().any(|item| is_reasoning(item) || item["phase"].is_string()) {
            reply.opaque = Some(opaque(std::mem::take(&mut self.layout).into()));
        }
        if self.ended { Ok(()) } else { Err(ProviderError::cut_short()) }
    }
}

impl ResponsesDecoder {
    fn add_item(&mut self, item: Value, reply: &mut Reply) {
        match json::read(&item) {
            Item::Message { content } => {
                if !self.has_streamed_text {
                    reply.text.extend(content.iter().map(|part| part.text.as_str()));
                }
                self.layout.push(item);
            }
            Item::Reasoning { encrypted_content, content } => {
                // With nothing stored at the server, a bare id would refer to nothing.
                if !encrypted_content.is_empty() || !content.is_empty() {
                    self.layout.push(json::without_nulls(item));
                }
            }
            Item::FunctionCall { id, call_id, name, arguments } => {
                reply.calls.push(Call::new(call_id.0, name.0, arguments.0));
                self.layout.push(json!({"type": "function_call", "id": id.0}));
            }
            Item::Unknown => {}
        }
    }

    fn end(&mut self, response: Response, reply: &mut Reply) {
        // Some servers give their items only here.
        if self.layout.is_empty() {
            for item in response.output.0 {
                self.add_item(item, reply);
            }
        }
        reply.usage = response.usage.0.map(|usage| Usage {
            input: usage.input_tokens.0,
            cached: usage.input_tokens_details.cached_tokens.0,
            cache_write: usage.input_tokens_details.cache_write_tokens.0,
            output: usage.output_tokens.0,
        });
        self.ended = true;
    }
}
