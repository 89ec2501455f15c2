//! A Chat Completions stream, in all the ways that servers send it.

use serde_json::{Value, json};

use crate::protocol::{Call, Reply, Stop, Usage};
use crate::provider::dialect::{Decoder, opaque};
use crate::provider::error::ProviderError;
use crate::provider::json::{append, list, number, string};

/// The `Decoder` of one reply, which it builds as the chunks come.
#[derive(Default)]
pub struct ChatDecoder {
    /// One for each of the reply's calls.
    slots: Vec<CallSlot>,
    /// The field in which the reasoning came, which is where it goes back.
    reasoning_field: Option<&'static str>,
    /// OpenRouter's `reasoning_details`, which go back as they are.
    reasoning_details: Vec<Value>,
    ended: bool,
}

/// What the server has said of a call, beside the call itself.
struct CallSlot {
    index: Option<u64>,
    /// What it wants back with the call, such as Gemini's signature.
    extra_content: Value,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let usage =
            if event["usage"].is_object() { &event["usage"] } else { &event["x_groq"]["usage"] };
        if usage.is_object() {
            reply.usage = Some(read_usage(usage));
            reply.cost = usage["cost"].as_f64();
        }
        let choice = &event["choices"][0];
        // A server that does not stream sends the whole message at once.
        let delta = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        self.add_content(delta, reply);
        self.add_reasoning(delta, reply);
        for fragment in list(&delta["tool_calls"]) {
            self.add_call_fragment(fragment, &mut reply.calls);
        }
        match string(&choice["finish_reason"]) {
            "" => return Ok(()),
            "length" | "model_length" => reply.stop = Stop::Length,
            "content_filter" => reply.stop = Stop::Refusal,
            "error" | "insufficient_system_resource" => return Err(ProviderError::cut_short()),
            _ => {}
        }
        self.ended = true;
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply, saw_done: bool) -> Result<(), ProviderError> {
        let field = self.reasoning_field;
        let details = &self.reasoning_details;
        let extra: Vec<&Value> = self.slots.iter().map(|slot| &slot.extra_content).collect();
        if field.is_some() || !details.is_empty() || extra.iter().any(|extra| extra.is_object()) {
            let echo = json!({"field": field, "details": details, "extra": extra});
            reply.opaque = Some(opaque(echo));
        }
        if self.ended || saw_done { Ok(()) } else { Err(ProviderError::cut_short()) }
    }
}

impl ChatDecoder {
    /// The content is a string, or from Mistral a list of text and thinking parts.
    fn add_content(&mut self, delta: &Value, reply: &mut Reply) {
        reply.text += string(&delta["content"]);
        reply.text += string(&delta["refusal"]);
        for part in list(&delta["content"]) {
            reply.text += string(&part["text"]);
            for piece in list(&part["thinking"]) {
                reply.reasoning += string(&piece["text"]);
            }
            if part["type"] == "thinking" {
                self.reasoning_field.get_or_insert("content");
            }
        }
    }

    /// Some servers send the same reasoning in several fields, so only the first counts.
    fn add_reasoning(&mut self, delta: &Value, reply: &mut Reply) {
        for field in ["reasoning_content", "reasoning"] {
            let piece = string(&delta[field]);
            if !piece.is_empty() {
                reply.reasoning += piece;
                self.reasoning_field = Some(field);
                break;
            }
        }
        for detail in list(&delta["reasoning_details"]) {
            self.add_detail(detail);
        }
    }

    /// Joins a detail to the one before it if it continues that: a text comes in fragments, and
    /// its signature in a later one.
    fn add_detail(&mut self, detail: &Value) {
        if let Some(last) = self.reasoning_details.last_mut()
            && last["type"] == detail["type"]
            && last["index"] == detail["index"]
            && detail["data"].is_null()
        {
            for field in ["text", "summary", "signature"] {
                if let Some(piece) = detail[field].as_str() {
                    append(last, field, piece);
                }
            }
        } else {
            self.reasoning_details.push(detail.clone());
        }
    }

    fn add_call_fragment(&mut self, fragment: &Value, calls: &mut Vec<Call>) {
        let id = string(&fragment["id"]);
        let at = self.find_or_start_call(id, fragment["index"].as_u64(), calls);
        if fragment["extra_content"].is_object() {
            self.slots[at].extra_content = fragment["extra_content"].clone();
        }
        let call = &mut calls[at];
        let function = &fragment["function"];
        if call.id.is_empty() {
            call.id = id.to_owned();
        }
        if call.name.is_empty() {
            call.name = string(&function["name"]).to_owned();
        }
        match &function["arguments"] {
            whole @ Value::Object(_) => call.arguments = whole.to_string(),
            piece => call.arguments += string(piece),
        }
    }

    /// The place of the call that a fragment belongs to. A new id starts a new call, since some
    /// servers give every call the same index, or none.
    fn find_or_start_call(&mut self, id: &str, index: Option<u64>, calls: &mut Vec<Call>) -> usize {
        for (at, call) in calls.iter().enumerate().rev() {
            let index_fits = index.is_none() || self.slots[at].index == index;
            let id_fits = id.is_empty() || call.id.is_empty() || call.id == id;
            if index_fits && id_fits {
                return at;
            }
        }
        self.slots.push(CallSlot { index, extra_content: Value::Null });
        calls.push(Call::default());
        calls.len() - 1
    }
}

fn read_usage(usage: &Value) -> Usage {
    let input = number(&usage["prompt_tokens"]);
    let details = &usage["prompt_tokens_details"];
    Usage {
        input,
        cached: number(&details["cached_tokens"]).max(number(&usage["prompt_cache_hit_tokens"])),
        cache_write: number(&details["cache_write_tokens"]),
        // Some servers leave reasoning out of the completion count.
        output: number(&usage["completion_tokens"])
            .max(number(&usage["total_tokens"]).saturating_sub(input)),
    }
}
