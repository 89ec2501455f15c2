//! What every wire protocol provides, and the helpers that they share.

use serde_json::{Value, json};

use super::target::Target;
use super::{Fault, anthropic, chat, gemini, ollama, responses};
use crate::protocol::{Call, Hash, Opaque, Reply, Request, Wire};
use crate::text::{self, t};

pub trait Dialect {
    fn path(&self, model: &str) -> String;
    fn body(&self, target: &Target, request: &Request) -> Value;
    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Builds a reply from the events of one stream. Text and reasoning are only ever appended to.
pub trait Decoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault>;
    /// Whether an event has come after which the protocol has no other.
    fn is_closed(&self) -> bool {
        false
    }
    /// Fails if the stream ended without saying so. `done` is whether `[DONE]` came.
    fn finish(&mut self, reply: &mut Reply, done: bool) -> Result<(), Fault>;
}

pub fn of(wire: Wire) -> &'static dyn Dialect {
    match wire {
        Wire::Chat => &chat::Chat,
        Wire::Responses => &responses::Responses,
        Wire::Anthropic => &anthropic::Anthropic,
        Wire::Gemini => &gemini::Gemini,
        Wire::Ollama => &ollama::Ollama,
    }
}

/// A field's text, or nothing where it is missing or no string.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(1 << 40)
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn parse_event(data: &str) -> Result<Value, Fault> {
    let event: Value = serde_json::from_str(data)
        .map_err(|_| Fault::passing(t!("provider.garbled", start = text::one_line(data, 80))))?;
    if event["error"].is_null() && event["type"] != "error" {
        Ok(event)
    } else {
        Err(Fault::from_event(&event))
    }
}

/// An object without the fields that are null, since servers refuse those.
pub fn without_nulls(mut object: Value) -> Value {
    object
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

/// Adds to a text field of an object.
pub fn extend(object: &mut Value, field: &str, piece: &str) {
    match object.as_object_mut().map(|fields| fields.entry(field).or_insert(Value::Null)) {
        Some(Value::String(text)) => *text += piece,
        Some(other) => *other = json!(piece),
        None => {}
    }
}

/// The client fills in the origin.
pub fn opaque(data: Value) -> Option<Opaque> {
    Some(Opaque { origin: String::new(), data })
}

/// An id that every provider takes, whichever made it.
pub fn portable_id(id: &str) -> String {
    let is_plain =
        id.len() <= 40 && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_plain { id.to_owned() } else { format!("call_{}", Hash::of(id).short()) }
}

/// A reply's parts in their first order. A layout holds a stub for each call, which `fill` completes.
pub fn weave(
    layout: &[Value],
    calls: &[Call],
    is_stub: impl Fn(&Value) -> bool,
    fill: impl Fn(&Value, &Call) -> Value,
) -> Vec<Value> {
    let mut calls = calls.iter();
    let part = |part: &Value| {
        if is_stub(part) { calls.next().map(|call| fill(part, call)) } else { Some(part.clone()) }
    };
    let mut parts: Vec<Value> = layout.iter().filter_map(part).collect();
    parts.extend(calls.map(|call| fill(&Value::Null, call)));
    parts
}

/// Messages in which neighbours of one role are joined, with their parts under `field`.
pub fn by_role(turns: impl Iterator<Item = (&'static str, Vec<Value>)>, field: &str) -> Value {
    let mut joined: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, parts) in turns {
        match joined.last_mut().filter(|(last, _)| *last == role) {
            Some((_, earlier)) => earlier.extend(parts),
            None => joined.push((role, parts)),
        }
    }
    joined
        .into_iter()
        .map(|(role, parts)| object([("role", role.into()), (field, parts.into())]))
        .collect()
}

/// Unlike `json!`, this moves its values in and does not copy them.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Object(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

pub fn data_url((media_type, data): (&str, &str)) -> String {
    format!("data:{media_type};base64,{data}")
}

/// The tools in the shape of Chat Completions. Null if there are none.
pub fn function_tools(request: &Request) -> Value {
    tools(request, |tool| json!({"type": "function", "function": tool}))
}

pub fn tools(request: &Request, shape: impl Fn(&crate::protocol::ToolSpec) -> Value) -> Value {
    if request.tools.is_empty() { Value::Null } else { request.tools.iter().map(shape).collect() }
}
