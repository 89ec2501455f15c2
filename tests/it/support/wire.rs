//! What the scripted server sends, in each of the five protocols.

use serde_json::{Value, json};

use super::{Ending, Request, Step, rules};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Wire {
    pub const ALL: [(Self, &str); 5] = [
        (Self::Chat, "openai-chat"),
        (Self::Responses, "openai-responses"),
        (Self::Anthropic, "anthropic"),
        (Self::Gemini, "gemini"),
        (Self::Ollama, "ollama"),
    ];

    pub fn of(request: &Request) -> Option<Self> {
        match request.path.as_str() {
            "/v1/chat/completions" => Some(Self::Chat),
            "/v1/responses" => Some(Self::Responses),
            "/v1/messages" => Some(Self::Anthropic),
            "/api/chat" => Some(Self::Ollama),
            path => path.ends_with(":streamGenerateContent?alt=sse").then_some(Self::Gemini),
        }
    }

    pub fn events(self, request: &Request, step: &Step, serial: usize) -> Vec<String> {
        let reply = Reply {
            step,
            serial,
            input: request.text().len() / 4,
            cut: step.ending == Ending::Length,
        };
        let (mut events, end) = match self {
            Self::Chat => reply.chat(),
            Self::Responses => reply.responses(),
            Self::Anthropic => {
                reply.anthropic(&rules::signature(&request.body, request.messages()))
            }
            Self::Gemini => reply.gemini(),
            Self::Ollama => reply.ollama(),
        };
        events.extend(
            end.into_iter().filter(|_| matches!(step.ending, Ending::Clean | Ending::Length)),
        );
        let frame = |event: &Value| match event {
            Value::String(word) => format!("data: {word}\n\n"),
            _ if self == Self::Ollama => format!("{event}\n"),
            _ => format!("data: {event}\n\n"),
        };
        events.iter().map(frame).collect()
    }
}

fn pieces(text: &str) -> Vec<String> {
    text.chars()
        .collect::<Vec<_>>()
        .chunks(4.max(text.len() / 25_000))
        .map(String::from_iter)
        .collect()
}

struct Reply<'a> {
    step: &'a Step,
    serial: usize,
    input: usize,
    cut: bool,
}

/// The events of the content, and those that end the stream.
type Events = (Vec<Value>, Vec<Value>);

impl Reply<'_> {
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
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": start}}]}));
            deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": rest}}]}));
        }
        let reason = if self.cut {
            "length"
        } else if self.step.calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        };
        let usage = json!({"prompt_tokens": self.input.min(self.step.window.unwrap_or(usize::MAX)), "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 64}});
        let end = vec![
            json!({"choices": [{"delta": {}, "finish_reason": reason}]}),
            json!({"choices": [], "usage": usage}),
            json!("[DONE]"),
        ];
        (deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect(), end)
    }

    fn responses(&self) -> Events {
        let delta = |kind: &'static str| move |piece| json!({"type": format!("response.{kind}.delta"), "delta": piece});
        let mut events = self.deltas(delta("reasoning_summary_text"), delta("output_text"));
        let Step { text, reasoning, .. } = self.step;
        let items = [
            (!reasoning.is_empty()).then(|| json!({"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": reasoning}], "encrypted_content": "sealed"})),
            (!text.is_empty()).then(|| json!({"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": [{"type": "output_text", "text": text, "annotations": []}]})),
        ];
        let calls = self.calls().map(|(_, id, name, arguments)| json!({"type": "function_call", "id": "fc", "call_id": id, "name": name, "arguments": arguments}));
        events.extend(
            items
                .into_iter()
                .flatten()
                .chain(calls)
                .map(|item| json!({"type": "response.output_item.done", "item": item})),
        );
        let usage = json!({"input_tokens": self.input, "output_tokens": 7, "total_tokens": self.input + 7, "input_tokens_details": {"cached_tokens": 64}});
        (
            events,
            vec![
                json!({"type": if self.cut { "response.incomplete" } else { "response.completed" }, "response": {"id": "resp", "usage": usage}}),
            ],
        )
    }

    fn anthropic(&self, signature: &str) -> Events {
        let start = |index: usize, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let usage = json!({"input_tokens": self.input.saturating_sub(64), "cache_read_input_tokens": 64, "output_tokens": 1});
        let mut events = vec![
            json!({"type": "message_start", "message": {"usage": usage}}),
            start(1, json!({"type": "text", "text": ""})),
        ];
        if !self.step.reasoning.is_empty() {
            events.extend([
                start(0, json!({"type": "thinking"})),
                delta(0, json!({"signature": signature})),
            ]);
        }
        events.extend(self.deltas(
            |piece| delta(0, json!({"thinking": piece})),
            |piece| delta(1, json!({"text": piece})),
        ));
        for (index, id, name, arguments) in self.calls() {
            events.push(start(
                index + 2,
                json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            ));
            events.extend(
                pieces(arguments)
                    .iter()
                    .map(|piece| delta(index + 2, json!({"partial_json": piece}))),
            );
        }
        let last = json!({"type": "message_delta", "delta": {"stop_reason": if self.cut { "max_tokens" } else { "end_turn" }}, "usage": {"output_tokens": 7}});
        (events, vec![last, json!({"type": "message_stop"})])
    }

    fn gemini(&self) -> Events {
        let mut parts = self.deltas(
            |piece| json!({"text": piece, "thought": true}),
            |piece| json!({"text": piece}),
        );
        parts.extend(self.calls().map(|(index, _, name, arguments)| {
            json!({"functionCall": {"name": name, "args": parsed(arguments)}, "thoughtSignature": (index == 0).then_some("c2lnbmVk")})
        }));
        let usage = json!({"promptTokenCount": self.input, "cachedContentTokenCount": 64, "candidatesTokenCount": 4, "thoughtsTokenCount": 3});
        let end = json!({"candidates": [{"finishReason": if self.cut { "MAX_TOKENS" } else { "STOP" }}], "usageMetadata": usage});
        (
            parts
                .iter()
                .map(|part| json!({"candidates": [{"content": {"parts": [part]}}]}))
                .collect(),
            vec![end],
        )
    }

    fn ollama(&self) -> Events {
        let mut messages =
            self.deltas(|piece| json!({"thinking": piece}), |piece| json!({"content": piece}));
        messages.extend(self.calls().map(|(_, _, name, arguments)| json!({"tool_calls": [{"function": {"name": name, "arguments": parsed(arguments)}}]})));
        let end = json!({"done": true, "done_reason": if self.cut { "length" } else { "stop" }, "prompt_eval_count": self.input, "eval_count": 7});
        (messages.iter().map(|message| json!({"message": message})).collect(), vec![end])
    }
}

fn parsed(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments))
}
