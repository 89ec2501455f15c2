//! A Chat Completions stream, in all the ways that servers send it.

use serde_json::{Value, json};

use crate::protocol::{Call, Reply, Stop, Usage};
use crate::provider::Fault;
use crate::provider::dialect::{Decoder, extend, list, number, opaque, string};

#[derive(Default)]
pub struct ChatDecoder {
    /// The server's index for each call, and what it wants back with the call.
    indices: Vec<Option<u64>>,
    extra: Vec<Value>,
    /// Where the reasoning came, which is where it goes back.
    field: Option<&'static str>,
    details: Vec<Value>,
    ended: bool,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault> {
        if let Some(usage) =
            [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())
        {
            (reply.usage, reply.cost) = (Some(read_usage(usage)), usage["cost"].as_f64());
        }
        let choice = &event["choices"][0];
        let delta = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        reply.text.extend([string(&delta["content"]), string(&delta["refusal"])]);
        for part in list(&delta["content"]) {
            reply.text += string(&part["text"]);
            reply
                .reasoning
                .extend(list(&part["thinking"]).iter().map(|piece| string(&piece["text"])));
            self.field = self.field.or((part["type"] == "thinking").then_some("content"));
        }
        if let Some(field) = ["reasoning_content", "reasoning"]
            .into_iter()
            .find(|field| !string(&delta[field]).is_empty())
        {
            reply.reasoning += string(&delta[field]);
            self.field = Some(field);
        }
        list(&delta["reasoning_details"]).iter().for_each(|detail| self.add_detail(detail));
        list(&delta["tool_calls"])
            .iter()
            .for_each(|fragment| self.add_fragment(fragment, &mut reply.calls));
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

    fn finish(&mut self, reply: &mut Reply, done: bool) -> Result<(), Fault> {
        if self.field.is_some()
            || !self.details.is_empty()
            || self.extra.iter().any(Value::is_object)
        {
            reply.opaque =
                opaque(json!({"field": self.field, "details": self.details, "extra": self.extra}));
        }
        if self.ended || done { Ok(()) } else { Err(Fault::cut()) }
    }
}

impl ChatDecoder {
    /// A text comes in fragments, and its signature in a later one.
    fn add_detail(&mut self, detail: &Value) {
        let continues = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["data"].is_null()
        };
        match self.details.last_mut().filter(continues) {
            Some(last) => ["text", "summary", "signature"]
                .into_iter()
                .filter(|field| detail[field].is_string())
                .for_each(|field| extend(last, field, string(&detail[field]))),
            None => self.details.push(detail.clone()),
        }
    }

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
            self.extra.push(Value::Null);
            calls.push(Call::default());
        }
        if fragment["extra_content"].is_object() {
            self.extra[at] = fragment["extra_content"].clone();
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
