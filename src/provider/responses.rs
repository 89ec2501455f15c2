//! OpenAI Responses.

use serde_json::{Value, json};

use super::Fault;
use super::dialect::{
    self, Decoder, Dialect, data_url, list, number, opaque, portable_id, string, weave,
    without_nulls,
};
use super::target::{Quirk, Target, Turn};
use crate::config::Thinking;
use crate::protocol::{Call, Message, Reply, Request, Stop, Usage};

pub struct Responses;

impl Dialect for Responses {
    fn path(&self, _: &str) -> String {
        "responses".to_owned()
    }

    fn body(&self, target: &Target, request: &Request) -> Value {
        let (model, wish) = (&target.model, target.thinking());
        let reasons =
            !target.has(Quirk::NoThinking) && (wish.is_some() || model.endpoint.vendor().is_some());
        let summary =
            (wish != Some(Thinking::Off) && !target.has(Quirk::NoSummary)).then_some("auto");
        let mut body = json!({
            "model": model.name,
            "stream": true,
            "store": false,
            "temperature": target.temperature(),
            "max_output_tokens": model.max_output,
            "reasoning": reasons.then(|| without_nulls(json!({"effort": wish.map(Thinking::effort), "summary": summary}))),
            "include": (!target.has(Quirk::NoEcho)).then_some(["reasoning.encrypted_content"]),
            "prompt_cache_key": (!target.has(Quirk::NoCacheHints) && !request.cache_key.is_empty()).then_some(&request.cache_key),
            "instructions": request.system,
        });
        body["tools"] = dialect::tools(
            request,
            |tool| json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false}),
        );
        body["input"] = target.turns(request).iter().flat_map(items).collect();
        without_nulls(body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<ResponsesDecoder>::default()
    }
}

fn items(turn: &Turn) -> Vec<Value> {
    let content = |text: &str| {
        let images = turn.images.iter().map(
            |image| json!({"type": "input_image", "image_url": data_url(*image), "detail": "auto"}),
        );
        if turn.images.is_empty() {
            json!(text)
        } else {
            [json!({"type": "input_text", "text": text})].into_iter().chain(images).collect()
        }
    };
    match turn.message {
        Message::User { text, .. } => {
            vec![json!({"type": "message", "role": "user", "content": content(text)})]
        }
        Message::Tool { call, text, .. } => {
            vec![
                json!({"type": "function_call_output", "call_id": portable_id(call), "output": content(text)}),
            ]
        }
        Message::Assistant { text, calls, .. } => {
            let said = Vec::from_iter(
                (!text.is_empty())
                    .then(|| json!({"type": "message", "role": "assistant", "content": text})),
            );
            let fill = |stub: &Value, call: &Call| {
                without_nulls(
                    json!({"type": "function_call", "id": stub["id"], "call_id": portable_id(&call.id), "name": call.name, "arguments": call.object().to_string()}),
                )
            };
            weave(
                turn.layout().unwrap_or(&said),
                calls,
                |item| item["type"] == "function_call",
                fill,
            )
        }
    }
}

#[derive(Default)]
struct ResponsesDecoder {
    /// The finished items, as they go back. Ids and indices differ between servers, so only these count.
    items: Vec<Value>,
    has_streamed: bool,
    ended: bool,
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault> {
        let response = &event["response"];
        match string(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => {
                reply.text += string(&event["delta"]);
                self.has_streamed = true;
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                reply.reasoning += string(&event["delta"])
            }
            "output_item.done" => self.add_item(&event["item"], reply),
            "failed" => return Err(Fault::from_event(response)),
            ending @ ("completed" | "incomplete") => {
                if self.items.is_empty() {
                    list(&response["output"]).iter().for_each(|item| self.add_item(item, reply));
                }
                if ending == "incomplete" {
                    let filtered = response["incomplete_details"]["reason"] == "content_filter";
                    reply.stop = if filtered { Stop::Refusal } else { Stop::Length };
                }
                let (usage, details) =
                    (&response["usage"], &response["usage"]["input_tokens_details"]);
                reply.usage = usage.is_object().then(|| Usage {
                    input: number(&usage["input_tokens"]),
                    cached: number(&details["cached_tokens"]),
                    cache_write: number(&details["cache_write_tokens"]),
                    output: number(&usage["output_tokens"]),
                });
                self.ended = true;
            }
            _ => {}
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        self.ended
    }

    fn finish(&mut self, reply: &mut Reply, _: bool) -> Result<(), Fault> {
        // Reasoning is refused without the item that followed it.
        while self.items.pop_if(|item| item["type"] == "reasoning").is_some() {}
        if self.items.iter().any(|item| item["type"] == "reasoning" || item["phase"].is_string()) {
            reply.opaque = opaque(std::mem::take(&mut self.items).into());
        }
        if self.ended { Ok(()) } else { Err(Fault::cut()) }
    }
}

impl ResponsesDecoder {
    fn add_item(&mut self, item: &Value, reply: &mut Reply) {
        match string(&item["type"]) {
            "function_call" => {
                let [id, name, arguments] =
                    ["call_id", "name", "arguments"].map(|field| string(&item[field]).to_owned());
                reply.calls.push(Call { id, name, arguments });
                self.items.push(json!({"type": "function_call", "id": item["id"]}));
            }
            "message" => {
                if !self.has_streamed {
                    reply
                        .text
                        .extend(list(&item["content"]).iter().map(|part| string(&part["text"])));
                }
                self.items.push(item.clone());
            }
            // With nothing stored at the server, a bare id would refer to nothing.
            "reasoning"
                if !string(&item["encrypted_content"]).is_empty()
                    || !list(&item["content"]).is_empty() =>
            {
                self.items.push(without_nulls(item.clone()));
            }
            _ => {}
        }
    }
}
