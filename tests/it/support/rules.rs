//! What real providers refuse, in each of the five protocols.

use std::collections::HashSet;

use serde_json::Value;

use super::request::{Request, Wire};

const MARKER: &str = r#","cache_control":{"type":"ephemeral"}"#;

/// The error is why the provider would refuse.
type Checked = Result<(), String>;

fn require(holds: bool, why: &str) -> Checked {
    if holds { Ok(()) } else { Err(why.to_owned()) }
}

fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => &[],
    }
}

/// Each call is answered once, before anything else is said.
#[derive(Default)]
struct Pairing {
    open: Vec<String>,
    used: HashSet<String>,
}

impl Pairing {
    fn call(&mut self, id: &Value, arguments: &Value) -> Checked {
        let parsed = match arguments {
            Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
            other => other.clone(),
        };
        require(parsed.is_object(), "arguments that are not JSON")?;
        self.open.push(id.to_string());
        require(id.is_null() || self.used.insert(id.to_string()), "a call id is used twice")
    }

    fn result(&mut self, id: &Value) -> Checked {
        let at = self
            .open
            .iter()
            .position(|open| *open == format!("{id}"))
            .ok_or("a result without a call")?;
        self.open.remove(at);
        Ok(())
    }

    fn settled(&self) -> Checked {
        require(self.open.is_empty(), "a call without a result")
    }
}

pub fn check(wire: Wire, request: &Request) -> Checked {
    let body = &request.body;
    let pairing = &mut Pairing::default();
    require(body.as_object().unwrap().values().all(|value| !value.is_null()), "a null parameter")?;
    cloud(wire, request)?;
    plan(request)?;
    match wire {
        Wire::Chat | Wire::Ollama => chat(wire, body, pairing),
        Wire::Responses => responses(body, pairing),
        Wire::Anthropic => anthropic(body, pairing),
        Wire::Gemini => gemini(body, pairing),
    }?;
    let last = request.messages().last().ok_or("no messages")?;
    require(
        last["role"] != "assistant" && last["role"] != "model",
        "the last message is the assistant's",
    )?;
    pairing.settled()
}

/// What Azure and Vertex refuse, beyond their protocols' own rules.
fn cloud(wire: Wire, request: &Request) -> Checked {
    let body = &request.body;
    let is_azure = request.header("host").is_some_and(|host| host.ends_with(".openai.azure.com"));
    if is_azure && wire == Wire::Chat {
        require(body["tools"].is_null(), "tools with reasoning need /v1/responses")?;
    }
    if request.path.contains("/publishers/") {
        let has_key = request.header("x-api-key").or(request.header("x-goog-api-key")).is_some();
        require(request.header("authorization").is_some() && !has_key, "a token sent as a key")?;
    }
    if request.path.ends_with(":streamRawPredict") {
        require(body["model"].is_null(), "model: extra inputs are not permitted")?;
        require(body["anthropic_version"] == "vertex-2023-10-16", "anthropic_version is required")?;
    }
    Ok(())
}

/// What a ChatGPT plan refuses.
fn plan(request: &Request) -> Checked {
    if !request.headers.contains("bearer plan-access") {
        return Ok(());
    }
    for field in ["max_output_tokens", "temperature", "top_p", "truncation", "metadata", "user"] {
        require(request.body[field].is_null(), &format!("{field} is not supported"))?;
    }
    let is_loose = list(&request.body["tools"]).iter().any(|tool| tool["type"] == "function");
    require(!is_loose, "a function outside a namespace")?;
    require(request.messages().iter().all(|item| item["role"] != "system"), "a system message")
}

fn chat(wire: Wire, body: &Value, pairing: &mut Pairing) -> Checked {
    require(
        wire == Wire::Chat || (body["options"]["num_ctx"].is_u64() && body["truncate"] == false),
        "it may be cut silently",
    )?;
    for (at, message) in list(&body["messages"]).iter().enumerate() {
        if message["role"] == "tool" {
            pairing.result(&message["tool_call_id"])?;
            require(message["content"].is_string(), "a result that is not text")?;
            continue;
        }
        pairing.settled()?;
        require((message["role"] == "system") == (at == 0), "the system message is not the first")?;
        if let Some(first) = list(&message["tool_calls"]).first()
            && body["model"].as_str().is_some_and(|model| model.starts_with("gemini"))
        {
            let signature = &first["extra_content"]["google"]["thought_signature"];
            require(signature.is_string(), "a call without a signature")?;
        }
        for call in list(&message["tool_calls"]) {
            require(
                call["function"]["arguments"].is_string() == (wire == Wire::Chat),
                "arguments of the wrong type",
            )?;
            pairing.call(&call["id"], &call["function"]["arguments"])?;
        }
        require(!pairing.open.is_empty() || message["content"] != "", "an empty message")?;
    }
    Ok(())
}

fn responses(body: &Value, pairing: &mut Pairing) -> Checked {
    require(
        body["store"] == false && list(&body["tools"]).iter().all(|tool| tool["strict"] == false),
        "defaults that bite",
    )?;
    let items = list(&body["input"]);
    require(
        body["instructions"].is_null() && items[0]["role"] == "developer",
        "a system prompt that is never cached",
    )?;
    for (at, item) in items.iter().enumerate() {
        match item["type"].as_str().unwrap() {
            "function_call" => pairing.call(&item["call_id"], &item["arguments"]),
            "function_call_output" => pairing.result(&item["call_id"]),
            "reasoning" => {
                require(
                    item["encrypted_content"] == "sealed" && item["summary"].is_array(),
                    "altered reasoning",
                )?;
                require(
                    items.get(at + 1).is_some_and(|next| next["id"].is_string()),
                    "reasoning without its following item",
                )
            }
            _ => pairing.settled(),
        }?;
    }
    Ok(())
}

/// A thinking block is valid only under the head and the messages that it was made with.
pub fn signature(body: &Value, messages: &[Value]) -> String {
    let mut hasher = std::hash::DefaultHasher::new();
    // Moving a cache marker is no change.
    let history = Value::from(messages).to_string().replace(MARKER, "");
    std::hash::Hash::hash(&(&body["system"], &body["tools"], history), &mut hasher);
    std::hash::Hasher::finish(&hasher).to_string()
}

fn anthropic(body: &Value, pairing: &mut Pairing) -> Checked {
    require(
        body["max_tokens"].as_u64() > body["thinking"]["budget_tokens"].as_u64(),
        "max_tokens is missing or too small",
    )?;
    require(body.to_string().matches(MARKER).count() <= 4, "more than four cache markers")?;
    let messages = list(&body["messages"]);
    for (at, message) in messages.iter().enumerate() {
        require(message["role"] == ["user", "assistant"][at % 2], "roles do not alternate")?;
        require(!list(&message["content"]).is_empty(), "an empty message")?;
        for block in list(&message["content"]) {
            match block["type"].as_str().unwrap() {
                "tool_use" => pairing.call(&block["id"], &block["input"]),
                "tool_result" => pairing.result(&block["tool_use_id"]),
                "thinking" => require(
                    block["signature"] == signature(body, &messages[..at]),
                    "a block that is not valid here",
                ),
                _ => require(block["text"] != "", "an empty block").and(pairing.settled()),
            }?;
        }
    }
    Ok(())
}

fn gemini(body: &Value, pairing: &mut Pairing) -> Checked {
    for content in list(&body["contents"]) {
        for part in list(&content["parts"]) {
            if let Some(call) = part.get("functionCall") {
                let is_signed = ["c2lnbmVk", "skip_thought_signature_validator"]
                    .iter()
                    .any(|valid| part["thoughtSignature"] == *valid);
                require(
                    is_signed == pairing.open.is_empty(),
                    "the first call, and only that, is signed",
                )?;
                pairing.call(&call["id"], &call["args"])?;
            } else if let Some(result) = part.get("functionResponse") {
                pairing.result(&result["id"])?;
            }
        }
        let is_result = |part: &Value| part.get("functionResponse").is_some();
        let parts = list(&content["parts"]);
        require(
            parts.iter().all(is_result) || !parts.iter().any(is_result),
            "a result with company",
        )?;
        if content["role"] == "user" {
            pairing.settled()?;
        }
    }
    Ok(())
}
