//! Anthropic Messages.

use serde_json::{Value, json};

use super::Fault;
use super::dialect::{
    self, Decoder, Dialect, by_role, extend, number, opaque, portable_id, string, weave,
    without_nulls,
};
use super::target::{Quirk, Target, Turn};
use crate::config::Thinking;
use crate::protocol::{Call, Message, Reply, Request, Stop, Usage};

const LEAST_BUDGET: u64 = 1024;

pub struct Anthropic;

impl Dialect for Anthropic {
    fn path(&self, _: &str) -> String {
        "messages".to_owned()
    }

    fn body(&self, target: &Target, request: &Request) -> Value {
        let turns = target.turns(request);
        let cache = (!target.has(Quirk::NoCacheHints)).then(|| json!({"type": "ephemeral"}));
        let usual_cap =
            target.facts.max_output.unwrap_or(16_000).min(target.window() * 4 / 25).min(32_000);
        let mut body = json!({
            "model": target.model.name,
            "stream": true,
            "max_tokens": target.model.max_output.unwrap_or(usual_cap),
            "temperature": target.temperature(),
            // One marker follows the end of the history, and one outlives a prune.
            "cache_control": cache,
            "system": [without_nulls(json!({"type": "text", "text": request.system, "cache_control": cache}))],
        });
        add_thinking(&mut body, target, &turns);
        body["tools"] = dialect::tools(
            request,
            |tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}),
        );
        body["messages"] = by_role(turns.iter().map(blocks), "content");
        without_nulls(body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<AnthropicDecoder>::default()
    }
}

fn add_thinking(body: &mut Value, target: &Target, turns: &[Turn]) {
    let adaptive = target.facts.adaptive.unwrap_or(false) != target.has(Quirk::OtherThinking);
    let display = (!target.has(Quirk::NoSummary)).then_some("summarized");
    let present =
        turns.iter().rposition(|turn| matches!(turn.message, Message::User { .. })).unwrap_or(0);
    match target.thinking() {
        Some(Thinking::Off) => body["thinking"] = json!({"type": "disabled"}),
        wish if adaptive && !target.has(Quirk::NoThinking) => {
            body["thinking"] = without_nulls(json!({"type": "adaptive", "display": display}));
            body["output_config"] =
                json!(wish.map(|wish| json!({"effort": wish.effort().replace("minimal", "low")})));
        }
        // With a budget, a turn that began without a thinking block must go on without.
        Some(Thinking::On { budget, .. })
            if turns.get(present + 1).is_none_or(|first| first.layout().is_some()) =>
        {
            let budget = budget.min(number(&body["max_tokens"]) * 3 / 4).max(LEAST_BUDGET);
            body["max_tokens"] = json!(number(&body["max_tokens"]).max(budget + LEAST_BUDGET / 4));
            body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
        }
        _ => {}
    }
}

fn blocks(turn: &Turn) -> (&'static str, Vec<Value>) {
    let content = |text: &str| -> Vec<Value> {
        let images = turn.images.iter().map(|(media_type, data)| json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}));
        (!text.trim().is_empty())
            .then(|| json!({"type": "text", "text": text}))
            .into_iter()
            .chain(images)
            .collect()
    };
    match turn.message {
        Message::User { text, .. } => ("user", content(text)),
        Message::Tool { call, text, ok, .. } => (
            "user",
            vec![
                json!({"type": "tool_result", "tool_use_id": portable_id(call), "content": content(text), "is_error": !ok}),
            ],
        ),
        Message::Assistant { text, calls, .. } => {
            let fill = |_: &Value, call: &Call| json!({"type": "tool_use", "id": portable_id(&call.id), "name": call.name, "input": call.object()});
            (
                "assistant",
                weave(
                    turn.layout().unwrap_or(&content(text)),
                    calls,
                    |block| block["type"] == "tool_use",
                    fill,
                ),
            )
        }
    }
}

#[derive(Default)]
struct AnthropicDecoder {
    /// By the server's index. A call's block holds its place among the calls.
    blocks: std::collections::BTreeMap<u64, Value>,
    /// Counts are cumulative, and an event may leave some out.
    usage: serde_json::Map<String, Value>,
    ended: bool,
}

impl Decoder for AnthropicDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault> {
        let (index, delta) = (number(&event["index"]), &event["delta"]);
        let counts = [&event["message"]["usage"], &event["usage"]]
            .into_iter()
            .filter_map(Value::as_object)
            .flatten();
        self.usage.extend(
            counts
                .filter(|(_, count)| number(count) > 0)
                .map(|(name, count)| (name.clone(), count.clone())),
        );
        match string(&event["type"]) {
            "content_block_start" => {
                _ = self.blocks.insert(index, start(&event["content_block"], reply))
            }
            "content_block_delta" => {
                let Some(block) = self.blocks.get_mut(&index) else { return Ok(()) };
                reply.text += string(&delta["text"]);
                reply.reasoning += string(&delta["thinking"]);
                for field in ["text", "thinking", "signature"]
                    .into_iter()
                    .filter(|field| delta[field].is_string())
                {
                    extend(block, field, string(&delta[field]));
                }
                if let Some(call) =
                    block["call"].as_u64().and_then(|at| reply.calls.get_mut(at as usize))
                {
                    call.arguments += string(&delta["partial_json"]);
                }
            }
            "message_delta" => match string(&delta["stop_reason"]) {
                "max_tokens" | "model_context_window_exceeded" => reply.stop = Stop::Length,
                "refusal" => reply.stop = Stop::Refusal,
                reason @ "schema_enforcement_failed" => {
                    return Err(Fault::passing(reason.to_owned()));
                }
                _ => {}
            },
            "message_stop" => self.ended = true,
            _ => {}
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        self.ended
    }

    fn finish(&mut self, reply: &mut Reply, _: bool) -> Result<(), Fault> {
        let count = |name: &str| self.usage.get(name).map_or(0, number);
        let (cached, cache_write) =
            (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
        reply.usage = Some(Usage {
            input: count("input_tokens") + cached + cache_write,
            cached,
            cache_write,
            output: count("output_tokens"),
        });
        let mut blocks: Vec<Value> = std::mem::take(&mut self.blocks).into_values().collect();
        blocks.retain(|block| block["type"] != "text" || !string(&block["text"]).trim().is_empty());
        // Thinking that was cut has no signature, and nothing may end with thinking.
        while blocks.pop_if(|block| string(&block["type"]).ends_with("thinking")).is_some() {}
        if blocks.iter().any(|block| string(&block["type"]).ends_with("thinking")) {
            reply.opaque = opaque(blocks.into());
        }
        if self.ended { Ok(()) } else { Err(Fault::cut()) }
    }
}

fn start(block: &Value, reply: &mut Reply) -> Value {
    reply.text += string(&block["text"]);
    reply.reasoning += string(&block["thinking"]);
    match string(&block["type"]) {
        "tool_use" => {
            let whole = block["input"].as_object().is_some_and(|input| !input.is_empty());
            let arguments = if whole { block["input"].to_string() } else { String::new() };
            reply.calls.push(Call {
                id: string(&block["id"]).to_owned(),
                name: string(&block["name"]).to_owned(),
                arguments,
            });
            json!({"type": "tool_use", "call": reply.calls.len() - 1})
        }
        "thinking" => {
            json!({"type": "thinking", "thinking": string(&block["thinking"]), "signature": string(&block["signature"])})
        }
        "redacted_thinking" => block.clone(),
        _ => json!({"type": "text", "text": string(&block["text"])}),
    }
}
