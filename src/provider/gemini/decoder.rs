//! The events of a `generateContent` stream, and the reply that they make.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::protocol::{Call, Reply, Stop, Usage};
use crate::provider::dialect::{Decoder, opaque};
use crate::provider::error::{Kind, ProviderError};
use crate::provider::json::{self, Count, Lenient, Text};
use crate::text;

/// Every event has this one shape, with no tag.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    /// Only one is asked for.
    candidates: Lenient<Vec<Candidate>>,
    prompt_feedback: Lenient<PromptFeedback>,
    usage_metadata: Lenient<Option<TokenUsage>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    content: Lenient<Content>,
    /// Empty until the last event.
    finish_reason: Text,
}

#[derive(Default, Deserialize)]
struct Content {
    /// Each is a [`Part`]. They stay JSON because a signed one has to go back unchanged.
    parts: Lenient<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    text: Text,
    /// Whether the text is reasoning.
    thought: Lenient<bool>,
    function_call: Lenient<Option<FunctionCall>>,
    thought_signature: Lenient<Option<String>>,
}

#[derive(Deserialize)]
struct FunctionCall {
    id: Text,
    name: Text,
    args: Lenient<Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptFeedback {
    block_reason: Lenient<Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenUsage {
    prompt_token_count: Count,
    cached_content_token_count: Count,
    candidates_token_count: Count,
    thoughts_token_count: Count,
}

/// The `Decoder` of one reply, which it builds as the events come.
#[derive(Default)]
pub struct GeminiDecoder {
    /// The parts so far, since a signature goes back on the part that carried it.
    layout: Vec<Value>,
    ended: bool,
}

impl Decoder for GeminiDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let event: Event = json::read(event);
        let candidate = event.candidates.0.into_iter().next().unwrap_or_default();
        for part in candidate.content.0.parts.0 {
            self.add_part(part, reply);
        }
        if let Some(usage) = event.usage_metadata.0 {
            reply.usage = Some(Usage {
                input: usage.prompt_token_count.0,
                cached: usage.cached_content_token_count.0,
                cache_write: 0,
                output: usage.candidates_token_count.0 + usage.thoughts_token_count.0,
            });
        }
        if event.prompt_feedback.block_reason.is_some() {
            reply.stop = Stop::Refusal;
            self.ended = true;
        } else if !candidate.finish_reason.is_empty() {
            reply.stop = stop_for(&candidate.finish_reason)?;
            self.ended = true;
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply, _: bool) -> Result<(), ProviderError> {
        if self.layout.iter().any(is_signed) {
            reply.opaque = Some(opaque(std::mem::take(&mut self.layout).into()));
        }
        if self.ended { Ok(()) } else { Err(ProviderError::cut_short()) }
    }
}

impl GeminiDecoder {
    fn add_part(&mut self, verbatim: Value, reply: &mut Reply) {
        let part: Part = json::read(&verbatim);
        if *part.thought {
            reply.reasoning += &part.text;
        } else {
            reply.text += &part.text;
        }
        if let Some(FunctionCall { id, name, args }) = part.function_call.0 {
            reply.calls.push(Call::new(id.0, name.0, text::of_json(&args)));
            let signature = part.thought_signature.0;
            self.layout.push(json!({"functionCall": {}, "thoughtSignature": signature}));
        } else if part.thought_signature.is_some() {
            self.layout.push(verbatim);
        } else if !*part.thought && !part.text.is_empty() {
            self.add_unsigned_text(&part.text);
        }
    }

    fn add_unsigned_text(&mut self, text: &str) {
        match self.layout.last_mut() {
            Some(last) if last["text"].is_string() && !is_signed(last) => {
                json::append(last, "text", text);
            }
            _ => self.layout.push(json!({"text": text})),
        }
    }
}

fn is_signed(part: &Value) -> bool {
    part["thoughtSignature"].is_string()
}

fn stop_for(finish_reason: &str) -> Result<Stop, ProviderError> {
    match finish_reason {
        "STOP" => Ok(Stop::End),
        "MAX_TOKENS" | "CONTINUATION" => Ok(Stop::Length),
        "MALFORMED_FUNCTION_CALL"
        | "MALFORMED_RESPONSE"
        | "UNEXPECTED_TOOL_CALL"
        | "MISSING_THOUGHT_SIGNATURE"
        | "OTHER" => Err(ProviderError::new(Kind::Spoilt, finish_reason.to_owned())),
        // The rest name the filter that stopped the reply.
        _ => Ok(Stop::Refusal),
    }
}
