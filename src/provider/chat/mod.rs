//! OpenAI Chat Completions, and the many servers that speak it.

mod decoder;

use serde_json::{Value, json};

use super::dialect::{
    Decoder, Dialect, data_url, function_tools, list, object, portable_id, without_nulls,
};
use super::target::{Quirk, Target, Turn};
use crate::config::Thinking;
use crate::protocol::{Call, Hash, Message, Request};

pub struct Chat;

impl Dialect for Chat {
    fn path(&self, _: &str) -> String {
        "chat/completions".to_owned()
    }

    fn body(&self, target: &Target, request: &Request) -> Value {
        let (model, at) = (&target.model, |host| target.model.endpoint.host_has(host));
        let hints = !target.has(Quirk::NoCacheHints);
        let newer_cap = (at("api.openai.com") || at(".azure.com")) != target.has(Quirk::OtherCap);
        let mut body = json!({
            "model": model.name,
            "stream": true,
            "stream_options": (!target.has(Quirk::NoUsageOption)).then(|| json!({"include_usage": true})),
            "temperature": target.temperature(),
            (if newer_cap { "max_completion_tokens" } else { "max_tokens" }): model.max_output,
            "prompt_cache_key": (hints && at("api.openai.com")).then_some(&request.cache_key),
            "cache_control": (hints && at("openrouter.ai") && model.name.contains("claude")).then(|| json!({"type": "ephemeral"})),
        });
        if let Some((fields, Value::Object(more))) =
            body.as_object_mut().zip(target.thinking().map(|wish| thinking(target, wish)))
        {
            fields.extend(more);
        }
        body["tools"] = function_tools(request);
        body["messages"] = messages(target, request).into();
        without_nulls(body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decoder::ChatDecoder>::default()
    }
}

fn thinking(target: &Target, wish: Thinking) -> Value {
    let (endpoint, effort, on) = (&target.model.endpoint, wish.effort(), wish != Thinking::Off);
    let budget = if let Thinking::On { budget, .. } = wish { Some(budget) } else { None };
    if endpoint.host_has("openrouter.ai") {
        json!({"reasoning": {"effort": effort}})
    } else if endpoint.host_has("deepseek.com") {
        json!({"thinking": {"type": if on { "enabled" } else { "disabled" }}, "reasoning_effort": on.then_some(effort)})
    } else if endpoint.host_has("aliyuncs.com") {
        json!({"enable_thinking": on, "thinking_budget": budget})
    } else if endpoint.base_url.scheme() == "http" {
        // The user's own server, where the chat template decides.
        json!({"reasoning_effort": effort, "chat_template_kwargs": {"enable_thinking": on}})
    } else {
        json!({"reasoning_effort": effort})
    }
}

fn messages(target: &Target, request: &Request) -> Vec<Value> {
    let strict = target.has(Quirk::StrictTurns) || target.model.endpoint.host_has("mistral.ai");
    let id = |id: &str| if strict { Hash::of(id).0[..9].to_owned() } else { portable_id(id) };
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    let add_user = |messages: &mut Vec<Value>, text: &str, images: &[(&str, &str)]| {
        if strict && messages.last().is_some_and(|last| last["role"] == "tool") {
            messages.push(json!({"role": "assistant", "content": "…"}));
        }
        let parts = images
            .iter()
            .map(|image| json!({"type": "image_url", "image_url": {"url": data_url(*image)}}));
        let content = if images.is_empty() {
            json!(text)
        } else {
            [json!({"type": "text", "text": text})].into_iter().chain(parts).collect()
        };
        messages.push(object([("role", "user".into()), ("content", content)]));
    };
    let is_result = |turn: &Turn| matches!(turn.message, Message::Tool { .. });
    for run in target.turns(request).chunk_by(|a, b| is_result(a) && is_result(b)) {
        for turn in run {
            match turn.message {
                Message::User { text, .. } => add_user(&mut messages, text, &turn.images),
                Message::Tool { call, text, .. } => messages
                    .push(json!({"role": "tool", "tool_call_id": id(call), "content": text})),
                Message::Assistant { text, reasoning, calls, .. } => {
                    messages.push(assistant(target, turn, (text, reasoning), calls, &id))
                }
            }
        }
        // A result can hold only text here.
        let images: Vec<_> = run
            .iter()
            .filter(|turn| is_result(turn))
            .flat_map(|turn| turn.images.clone())
            .collect();
        if !images.is_empty() {
            add_user(&mut messages, "<elpis>The images of those results.</elpis>", &images);
        }
    }
    messages
}

fn assistant(
    target: &Target,
    turn: &Turn,
    (text, reasoning): (&str, &str),
    calls: &[Call],
    id: &impl Fn(&str) -> String,
) -> Value {
    let (endpoint, echo) = (&target.model.endpoint, turn.echo.unwrap_or(&Value::Null));
    let mut message = json!({"role": "assistant", "content": text});
    let call = |(at, call): (usize, &Call)| {
        let function = object([
            ("name", call.name.as_str().into()),
            ("arguments", call.object().to_string().into()),
        ]);
        without_nulls(object([
            ("id", id(&call.id).into()),
            ("type", "function".into()),
            ("function", function),
            ("extra_content", echo["extra"][at].clone()),
        ]))
    };
    if !calls.is_empty() {
        message["tool_calls"] = calls.iter().enumerate().map(call).collect();
    }
    let is_own = matches!(turn.message, Message::Assistant { opaque: Some(opaque), .. } if opaque.origin == target.origin());
    if endpoint.host_has("deepseek.com") || target.has(Quirk::AlwaysEcho) {
        message["reasoning_content"] = json!(if is_own { reasoning } else { "" });
    } else if !list(&echo["details"]).is_empty() {
        message["reasoning_details"] = echo["details"].clone();
    } else if echo["field"] == "content" {
        let thought =
            json!({"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]});
        message["content"] = [thought]
            .into_iter()
            .chain((!text.is_empty()).then(|| json!({"type": "text", "text": text})))
            .collect();
    } else if let Some(field) = echo["field"].as_str().filter(|_| !endpoint.host_has("groq.com")) {
        message[field] = json!(reasoning);
    } else if turn.echo.is_some_and(Value::is_null) && endpoint.vendor().is_none() {
        message["reasoning_content"] = json!(reasoning);
    }
    message
}
