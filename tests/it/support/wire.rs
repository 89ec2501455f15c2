//! What the scripted server sends, in each of the five protocols.

use serde_json::{Value, json};

use super::request::{Request, Wire};
use super::rules;
use super::step::{Ending, Step};

/// The usage that every reply reports, whatever it holds.
pub const OUTPUT_TOKENS: usize = 7;
pub const CACHED_TOKENS: usize = 64;

impl Wire {
    /// The step as a stream, with each event framed for sending.
    pub fn events(self, request: &Request, step: &Step, serial: usize) -> Vec<String> {
        let reply = Reply {
            step,
            serial,
            input: input_tokens(request),
            cut: step.ending == Ending::Length,
        };
        let Events { content: mut events, end } = match self {
            Self::Chat => reply.chat(),
            Self::Responses => reply.responses(),
            Self::Anthropic => {
                reply.anthropic(&rules::signature(&request.body, request.messages()))
            }
            Self::Gemini => reply.gemini(),
            Self::Ollama => reply.ollama(),
        };
        if matches!(step.ending, Ending::Clean | Ending::Length) {
            events.extend(end);
        }
        let frame = |event: &Value| match event {
            Value::String(word) => format!("data: {word}\n\n"),
            _ if self == Self::Ollama => format!("{event}\n"),
            _ if self == Self::Anthropic => {
                format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
            }
            _ => format!("data: {event}\n\n"),
        };
        events.iter().map(frame).collect()
    }
}

/// A token for four bytes, but never about a power of two, which would say that a prompt was cut.
fn input_tokens(request: &Request) -> usize {
    let count = request.text().len() / 4;
    let power = count.next_power_of_two();
    if power - count < 8 { power + 1 } else { count }
}

/// The text in deltas of four characters, or longer ones where that would make over 25,000.
fn pieces(text: &str) -> Vec<String> {
    text.chars()
        .collect::<Vec<_>>()
        .chunks(4.max(text.len() / 25_000))
        .map(String::from_iter)
        .collect()
}

/// One step, as the answer to one request.
struct Reply<'a> {
    step: &'a Step,
    serial: usize,
    /// The request's size in tokens.
    input: usize,
    /// Whether the model reached its limit of output.
    cut: bool,
}

struct Events {
    content: Vec<Value>,
    /// The events that end the stream, which a broken one lacks.
    end: Vec<Value>,
}

impl Reply<'_> {
    /// Each call's index, id, name and arguments.
    fn calls(&self) -> impl Iterator<Item = (usize, String, &str, &str)> {
        let calls = self.step.calls.iter().enumerate();
        calls.map(|(index, (name, arguments))| {
            (index, format!("call_{}_{index}", self.serial), name.as_str(), arguments.as_str())
        })
    }

    fn deltas(
        &self,
        reasoning: impl Fn(String) -> Value,
        text: impl Fn(String) -> Value,
    ) -> Vec<Value> {
        pieces(&self.step.reasoning)
            .into_iter()
            .map(reasoning)
            .chain(pieces(&self.step.text).into_iter().map(text))
            .collect()
    }

    fn chat(&self) -> Events {
        let mut deltas = self
            .deltas(|piece| json!({"reasoning_content": piece}), |piece| json!({"content": piece}));
        for (index, id, name, arguments) in self.calls() {
            let (start, rest) = arguments.split_at(arguments.floor_char_boundary(5));
            let function = json!({"name": name, "arguments": start});
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "function": function}]}));
            deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": rest}}]}));
        }
        let reason = if self.cut {
            "length"
        } else if self.step.calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        };
        let usage = json!({
            "prompt_tokens": self.input.min(self.step.window.unwrap_or(usize::MAX)),
            "completion_tokens": OUTPUT_TOKENS,
            "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        });
        let end = vec![
            json!({"choices": [{"delta": {}, "finish_reason": reason}]}),
            json!({"choices": [], "usage": usage}),
            json!("[DONE]"),
        ];
        let content = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
        Events { content, end }
    }

    fn responses(&self) -> Events {
        let mut content = self.deltas(
            |piece| json!({"type": "response.reasoning_summary_text.delta", "delta": piece}),
            |piece| json!({"type": "response.output_text.delta", "delta": piece}),
        );
        let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
        let Step { text, reasoning, .. } = self.step;
        if !reasoning.is_empty() {
            content.push(done(json!({
                "type": "reasoning",
                "id": "rs",
                "summary": [{"type": "summary_text", "text": reasoning}],
                "encrypted_content": "sealed",
            })));
        }
        if !text.is_empty() {
            content.push(done(json!({
                "type": "message",
                "id": "msg",
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": text, "annotations": []}],
            })));
        }
        for (_, id, name, arguments) in self.calls() {
            content.push(done(json!({
                "type": "function_call",
                "id": "fc",
                "call_id": id,
                "name": name,
                "arguments": arguments,
            })));
        }
        let usage = json!({
            "input_tokens": self.input,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": self.input + OUTPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        });
        let kind = if self.cut { "response.incomplete" } else { "response.completed" };
        let end = json!({"type": kind, "response": {"id": "resp", "usage": usage}});
        Events { content, end: vec![end] }
    }

    fn anthropic(&self, signature: &str) -> Events {
        let deltas = |kind: &str, field: &str, text: &str| -> Vec<Value> {
            pieces(text).iter().map(|piece| json!({"type": kind, field: piece})).collect()
        };
        let mut blocks = Vec::new();
        if !self.step.reasoning.is_empty() {
            let mut thinking = deltas("thinking_delta", "thinking", &self.step.reasoning);
            thinking.push(json!({"type": "signature_delta", "signature": signature}));
            blocks.push((json!({"type": "thinking", "thinking": ""}), thinking));
        }
        if !self.step.text.is_empty() {
            let text = deltas("text_delta", "text", &self.step.text);
            blocks.push((json!({"type": "text", "text": ""}), text));
        }
        let mut stop_reason = "end_turn";
        for (_, id, name, arguments) in self.calls() {
            let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
            blocks.push((block, deltas("input_json_delta", "partial_json", arguments)));
            stop_reason = "tool_use";
        }

        let usage = json!({
            "input_tokens": self.input.saturating_sub(CACHED_TOKENS),
            "cache_read_input_tokens": CACHED_TOKENS,
            "output_tokens": 1,
        });
        let id = format!("msg_{}", self.serial);
        let message = json!({"id": id, "role": "assistant", "content": [], "usage": usage});
        let mut events = vec![json!({"type": "message_start", "message": message})];
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            for delta in deltas {
                events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            }
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let last = json!({
            "type": "message_delta",
            "delta": {"stop_reason": if self.cut { "max_tokens" } else { stop_reason }},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        });
        Events { content: events, end: vec![last, json!({"type": "message_stop"})] }
    }

    fn gemini(&self) -> Events {
        let mut parts = self.deltas(
            |piece| json!({"text": piece, "thought": true}),
            |piece| json!({"text": piece}),
        );
        for (index, _, name, arguments) in self.calls() {
            parts.push(json!({
                "functionCall": {"name": name, "args": parsed(arguments)},
                "thoughtSignature": (index == 0).then_some("c2lnbmVk"),
            }));
        }
        let usage = json!({
            "promptTokenCount": self.input,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS - 3,
            "thoughtsTokenCount": 3,
        });
        let reason = if self.cut { "MAX_TOKENS" } else { "STOP" };
        let end = json!({"candidates": [{"finishReason": reason}], "usageMetadata": usage});
        let event = |part| json!({"candidates": [{"content": {"parts": [part]}}]});
        Events { content: parts.iter().map(event).collect(), end: vec![end] }
    }

    fn ollama(&self) -> Events {
        let mut messages =
            self.deltas(|piece| json!({"thinking": piece}), |piece| json!({"content": piece}));
        for (_, _, name, arguments) in self.calls() {
            let function = json!({"name": name, "arguments": parsed(arguments)});
            messages.push(json!({"tool_calls": [{"function": function}]}));
        }
        let end = json!({
            "done": true,
            "done_reason": if self.cut { "length" } else { "stop" },
            "prompt_eval_count": self.input,
            "eval_count": OUTPUT_TOKENS,
        });
        let content = messages.iter().map(|message| json!({"message": message})).collect();
        Events { content, end: vec![end] }
    }
}

/// The arguments as JSON, or as a string if they are not valid.
fn parsed(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments))
}
