//! OpenAI Chat Completions, and the many servers that speak it.

use serde_json::{Value, json};

use super::{Decoder, Dialect, Fault, number, parse_event, string};
use crate::config::Model;
use crate::protocol::{Call, Message, Reply, Request, Stop, Usage};

pub struct Chat;

impl Dialect for Chat {
    fn path(&self, _: &Model) -> String {
        "chat/completions".to_owned()
    }

    fn body(&self, model: &Model, request: &Request) -> Value {
        let mut messages = vec![json!({"role": "system", "content": request.system})];
        messages.extend(request.messages.iter().map(|message| match message {
            Message::User { text } => json!({"role": "user", "content": text}),
            Message::Tool { call, text, .. } => json!({"role": "tool", "tool_call_id": call, "content": text}),
            Message::Assistant { text, calls, .. } if calls.is_empty() => json!({"role": "assistant", "content": text}),
            Message::Assistant { text, calls, .. } => {
                let call = |call: &Call| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.object().to_string()}});
                json!({"role": "assistant", "content": text, "tool_calls": calls.iter().map(call).collect::<Value>()})
            }
        }));
        let mut body =
            json!({"model": model.name, "stream": true, "stream_options": {"include_usage": true}});
        if let Some(temperature) = model.temperature {
            body["temperature"] = json!(temperature);
        }
        if let Some(cap) = model.max_output {
            body["max_tokens"] = json!(cap);
        }
        if !request.tools.is_empty() {
            body["tools"] = request
                .tools
                .iter()
                .map(|tool| json!({"type": "function", "function": tool}))
                .collect();
        }
        body["messages"] = messages.into();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<ChatDecoder>::default()
    }
}

#[derive(Default)]
struct ChatDecoder {
    /// The server's index for each call.
    indices: Vec<Option<u64>>,
    ended: bool,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault> {
        if data == "[DONE]" {
            self.ended = true;
            return Ok(());
        }
        let event = parse_event(data)?;
        if !event["error"].is_null() {
            return Err(Fault::from_event(&event));
        }
        if let Some(usage) =
            [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())
        {
            reply.usage = Some(read_usage(usage));
        }
        let choice = &event["choices"][0];
        let delta = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        reply.text.extend([string(&delta["content"]), string(&delta["refusal"])]);
        reply.reasoning +=
            delta["reasoning_content"].as_str().or(delta["reasoning"].as_str()).unwrap_or_default();
        for fragment in delta["tool_calls"].as_array().into_iter().flatten() {
            self.add_fragment(fragment, &mut reply.calls);
        }
        match string(&choice["finish_reason"]) {
            "" => return Ok(()),
            "length" | "model_length" => reply.stop = Stop::Length,
            "content_filter" => reply.stop = Stop::Refusal,
            "error" | "insufficient_system_resource" => return Err(Fault::cut()),
            _ => {}
        }
        self.ended = true;
        Ok(())
    }

    fn finish(&mut self, _: &mut Reply) -> Result<(), Fault> {
        if self.ended { Ok(()) } else { Err(Fault::cut()) }
    }
}

impl ChatDecoder {
    /// A new id starts a new call, since some servers give every call the same index, or none.
    fn add_fragment(&mut self, fragment: &Value, calls: &mut Vec<Call>) {
        let (id, index, function) =
            (string(&fragment["id"]), fragment["index"].as_u64(), &fragment["function"]);
        let continues = |at: &usize| {
            (index.is_none() || self.indices[*at] == index)
                && (id.is_empty() || calls[*at].id.is_empty() || calls[*at].id == id)
        };
        let at = (0..calls.len()).rev().find(continues).unwrap_or(calls.len());
        if at == calls.len() {
            self.indices.push(index);
            calls.push(Call::default());
        }
        let call = &mut calls[at];
        for (field, value) in [(&mut call.id, id), (&mut call.name, string(&function["name"]))] {
            if field.is_empty() {
                value.clone_into(field);
            }
        }
        match &function["arguments"] {
            Value::Object(_) => call.arguments = function["arguments"].to_string(),
            piece => call.arguments += string(piece),
        }
    }
}

fn read_usage(usage: &Value) -> Usage {
    let (input, details) = (number(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
    Usage {
        input,
        cached: number(&details["cached_tokens"]).max(number(&usage["prompt_cache_hit_tokens"])),
        cache_write: number(&details["cache_write_tokens"]),
        // Some servers leave reasoning out of the completion count.
        output: number(&usage["completion_tokens"])
            .max(number(&usage["total_tokens"]).saturating_sub(input)),
    }
}
