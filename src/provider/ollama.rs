//! Ollama's own protocol, the only one of its four that can set the window.

use serde_json::{Value, json};

use super::Fault;
use super::dialect::{
    Decoder, Dialect, function_tools, list, number, opaque, string, without_nulls,
};
use super::target::{Quirk, Target, Turn};
use crate::config::Thinking;
use crate::protocol::{Call, Message, Reply, Request, Stop, Usage};
use crate::text;

pub struct Ollama;

impl Dialect for Ollama {
    fn path(&self, _: &str) -> String {
        "api/chat".to_owned()
    }

    fn body(&self, target: &Target, request: &Request) -> Value {
        let think = match target.thinking() {
            Some(Thinking::Off) => json!(false),
            Some(Thinking::On { effort: effort @ ("low" | "medium" | "high"), .. })
                if target.model.name.contains("gpt-oss") =>
            {
                json!(effort)
            }
            Some(_) => json!(true),
            // Unasked, such a model thinks in its answer.
            None => json!(
                target.facts.thinks.filter(|thinks| *thinks && !target.has(Quirk::NoThinking))
            ),
        };
        let options = json!({"num_ctx": target.window(), "num_predict": target.model.max_output, "temperature": target.temperature()});
        let mut body = json!({
            "model": target.model.name,
            "stream": true,
            "think": think,
            "truncate": false,
            "shift": false,
            "options": without_nulls(options),
        });
        body["tools"] = function_tools(request);
        let system = json!({"role": "system", "content": request.system});
        body["messages"] =
            [system].into_iter().chain(target.turns(request).iter().map(message)).collect();
        without_nulls(body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<OllamaDecoder>::default()
    }
}

fn message(turn: &Turn) -> Value {
    let images =
        (!turn.images.is_empty()).then(|| Vec::from_iter(turn.images.iter().map(|(_, data)| data)));
    without_nulls(match turn.message {
        Message::User { text, .. } => json!({"role": "user", "content": text, "images": images}),
        Message::Tool { call, name, text, .. } => {
            json!({"role": "tool", "content": text, "tool_name": name, "tool_call_id": call, "images": images})
        }
        Message::Assistant { text, reasoning, calls, .. } => {
            let call = |call: &Call| json!({"id": call.id, "function": {"name": call.name, "arguments": call.object()}});
            let calls = (!calls.is_empty()).then(|| Vec::from_iter(calls.iter().map(call)));
            json!({"role": "assistant", "content": text, "thinking": turn.echo.map(|_| reasoning), "tool_calls": calls})
        }
    })
}

#[derive(Default)]
struct OllamaDecoder {
    ended: bool,
}

impl Decoder for OllamaDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault> {
        let message = &event["message"];
        reply.text += string(&message["content"]);
        if let Some(thinking) = message["thinking"].as_str() {
            reply.reasoning += thinking;
            reply.opaque = opaque(Value::Null);
        }
        reply.calls.extend(list(&message["tool_calls"]).iter().map(|call| Call {
            id: string(&call["id"]).to_owned(),
            name: string(&call["function"]["name"]).to_owned(),
            arguments: text::of_json(&call["function"]["arguments"]),
        }));
        if event["done"] == true {
            reply.stop = if event["done_reason"] == "length" { Stop::Length } else { Stop::End };
            reply.usage = Some(Usage {
                input: number(&event["prompt_eval_count"]),
                output: number(&event["eval_count"]),
                ..Usage::default()
            });
            self.ended = true;
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        self.ended
    }

    fn finish(&mut self, _: &mut Reply, _: bool) -> Result<(), Fault> {
        if self.ended { Ok(()) } else { Err(Fault::cut()) }
    }
}
