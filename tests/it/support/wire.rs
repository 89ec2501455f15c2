//! What the scripted server accepts and sends.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Ending, Request, Step};

pub fn is_conversation(request: &Request) -> bool {
    request.path == "/v1/chat/completions"
}

pub fn check(request: &Request) -> Result<(), String> {
    let (mut open, mut ids): (Vec<&Value>, _) = (Vec::new(), HashSet::new());
    let require = |holds: bool, why: &str| if holds { Ok(()) } else { Err(why.to_owned()) };
    for (at, message) in request.messages().iter().enumerate() {
        if message["role"] == "tool" {
            let answered = open
                .iter()
                .position(|id| **id == message["tool_call_id"])
                .ok_or("a result without a call")?;
            open.remove(answered);
            require(message["content"].is_string(), "a result that is not text")?;
            continue;
        }
        require(open.is_empty(), "a call without a result")?;
        require((message["role"] == "system") == (at == 0), "the system message is not the first")?;
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            require(ids.insert(call["id"].to_string()), "a call id is used twice")?;
            require(
                serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap())
                    .is_ok_and(|value| value.is_object()),
                "arguments that are not JSON",
            )?;
            open.push(&call["id"]);
        }
        require(!open.is_empty() || message["content"].as_str() != Some(""), "an empty message")?;
    }
    require(open.is_empty(), "a call without a result")?;
    require(
        request.messages().last().is_some_and(|last| last["role"] != "assistant"),
        "the last message is the assistant's",
    )
}

fn pieces(text: &str) -> Vec<String> {
    text.chars()
        .collect::<Vec<_>>()
        .chunks(4.max(text.len() / 25_000))
        .map(String::from_iter)
        .collect()
}

pub fn events(request: &Request, step: &Step, serial: usize) -> Vec<String> {
    let mut deltas: Vec<Value> =
        pieces(&step.reasoning).iter().map(|piece| json!({"reasoning_content": piece})).collect();
    deltas.extend(pieces(&step.text).iter().map(|piece| json!({"content": piece})));
    for (index, (name, arguments)) in step.calls.iter().enumerate() {
        let (start, rest) = arguments.split_at(arguments.floor_char_boundary(5));
        deltas.push(json!({"tool_calls": [{"index": index, "id": format!("call_{serial}_{index}"), "function": {"name": name, "arguments": start}}]}));
        deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": rest}}]}));
    }
    let mut events: Vec<String> =
        deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}).to_string()).collect();
    if matches!(step.ending, Ending::Clean | Ending::Length) {
        let reason = if step.ending == Ending::Length {
            "length"
        } else if step.calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        };
        let usage = json!({"prompt_tokens": request.text().len() / 4, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 64}});
        events.extend([
            json!({"choices": [{"delta": {}, "finish_reason": reason}]}).to_string(),
            json!({"choices": [], "usage": usage}).to_string(),
            "[DONE]".to_owned(),
        ]);
    }
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}
