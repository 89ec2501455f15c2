//! The body of a Chat Completions request, in the variant that each server wants.

use serde_json::{Value, json};

use crate::config::Thinking;
use crate::protocol::{Call, Hash, Message, Opaque, Request};
use crate::provider::call_id::portable_id;
use crate::provider::history::{self, InlineImage};
use crate::provider::json::{list, object, without_nulls};
use crate::provider::markers;
use crate::provider::profile::Profile;
use crate::provider::quirk::{Quirk, UNSIGNED};

pub fn body(profile: &Profile, request: &Request) -> Value {
    let model = &profile.model;
    let is_at = |host| model.endpoint.host_has(host);
    let mut body = json!({"model": model.name, "stream": true});
    if !profile.has(Quirk::NoUsageOption) {
        body["stream_options"] = json!({"include_usage": true});
    }
    body["temperature"] = json!(profile.temperature());
    let is_openai = is_at("api.openai.com") || is_at(".azure.com");
    let has_newer_cap = is_openai != profile.has(Quirk::OtherCap);
    let cap = if has_newer_cap { "max_completion_tokens" } else { "max_tokens" };
    // Left to themselves, OpenAI allows all the output that fits, and some others very little.
    body[cap] = json!(if is_openai { model.max_output } else { profile.output_cap() });
    if !profile.has(Quirk::NoCacheHints) {
        let takes_key = ["api.openai.com", "mistral.ai", "openrouter.ai"].into_iter().any(is_at);
        if takes_key && !request.cache_key.is_empty() {
            body["prompt_cache_key"] = json!(request.cache_key);
        }
        if profile.needs_markers() && !profile.has(Quirk::NoAutomaticCache) {
            body["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    if let Some(thinking) = profile.thinking() {
        add_thinking(&mut body, profile, thinking);
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
        body["tools"] = tools.collect();
    }
    body["messages"] = messages(profile, request).into();
    without_nulls(body)
}

fn add_thinking(body: &mut Value, profile: &Profile, thinking: Thinking) {
    let endpoint = &profile.model.endpoint;
    let effort = thinking.effort();
    let is_on = thinking != Thinking::Off;
    if endpoint.host_has("openrouter.ai") {
        body["reasoning"] = json!({"effort": effort});
    } else if endpoint.host_has("deepseek.com") {
        body["thinking"] = json!({"type": if is_on { "enabled" } else { "disabled" }});
        body["reasoning_effort"] = json!(is_on.then_some(effort));
    } else if endpoint.host_has("aliyuncs.com") {
        body["enable_thinking"] = json!(is_on);
        if let Thinking::On { budget, .. } = thinking {
            body["thinking_budget"] = json!(budget);
        }
    } else {
        body["reasoning_effort"] = json!(effort);
        // On the user's own server, the chat template decides.
        if endpoint.base_url.scheme() == "http" {
            body["chat_template_kwargs"] = json!({"enable_thinking": is_on});
        }
    }
}

fn messages(profile: &Profile, request: &Request) -> Vec<Value> {
    let mut writer = MessageWriter {
        profile,
        origin: profile.origin(),
        is_strict: profile.has(Quirk::StrictTurns) || profile.model.endpoint.host_has("mistral.ai"),
        messages: vec![json!({"role": "system", "content": request.system})],
    };
    let mut marked = Vec::new();
    if profile.needs_markers() && !profile.has(Quirk::NoCacheHints) {
        marked = markers::marked(profile, request);
        writer.mark_last();
    }
    let mut written = 0;
    for group in history::group_results(&history::outgoing(profile, request)) {
        // A result can hold only text here, so its images follow in a message from the user.
        let mut result_images = Vec::new();
        for outgoing in group {
            match outgoing.message {
                Message::User { text, .. } => writer.add_user(text, &outgoing.images),
                Message::Tool { call, text, .. } => {
                    writer.add_result(call, text);
                    result_images.extend(&outgoing.images);
                }
                Message::Assistant { text, reasoning, calls, opaque } => {
                    let mut message = writer.assistant(text, calls, outgoing.echo);
                    writer.add_reasoning(&mut message, reasoning, opaque.as_ref(), outgoing.echo);
                    writer.messages.push(message);
                }
            }
        }
        if !result_images.is_empty() {
            writer.add_user("<elpis>The images of those results.</elpis>", &result_images);
        }
        written += group.len();
        if marked.contains(&(written - 1)) {
            writer.mark_last();
        }
    }
    writer.messages
}

/// The contents of two messages as that of one. Each is a text or a list of parts.
fn joined(first: Value, second: Value) -> Value {
    if let (Some(first), Some(second)) = (first.as_str(), second.as_str()) {
        return format!("{first}\n\n{second}").into();
    }
    let mut parts = Vec::new();
    for content in [first, second] {
        match content {
            Value::Array(own) => parts.extend(own),
            text => parts.push(json!({"type": "text", "text": text})),
        }
    }
    parts.into()
}

/// Builds the `messages` of one request.
struct MessageWriter<'a> {
    profile: &'a Profile,
    origin: String,
    /// Whether the server has the rules of [`Quirk::StrictTurns`].
    is_strict: bool,
    messages: Vec<Value>,
}

impl MessageWriter<'_> {
    fn call_id(&self, id: &str) -> String {
        if self.is_strict { Hash::of(id).0[..9].to_owned() } else { portable_id(id) }
    }

    /// Ends the latest message in a cache marker, which only a part can carry.
    fn mark_last(&mut self) {
        let Some(message) = self.messages.last_mut() else { return };
        if message["content"].as_str().is_some_and(|text| !text.is_empty()) {
            let part = object([("type", "text".into()), ("text", message["content"].take())]);
            message["content"] = Value::Array(vec![part]);
        }
        if let Some(part) = message["content"].as_array_mut().and_then(|parts| parts.last_mut()) {
            part["cache_control"] = json!({"type": "ephemeral"});
        }
    }

    fn wants_signatures(&self) -> bool {
        let model = &self.profile.model;
        let is_gemini = model.name.contains("gemini") && !model.endpoint.host_has("openrouter.ai");
        is_gemini || self.profile.has(Quirk::SignCalls)
    }

    fn add_user(&mut self, text: &str, images: &[InlineImage]) {
        if self.is_strict && self.messages.last().is_some_and(|last| last["role"] == "tool") {
            self.messages.push(json!({"role": "assistant", "content": "…"}));
        }
        let mut content = if images.is_empty() {
            json!(text)
        } else {
            let mut parts = vec![json!({"type": "text", "text": text})];
            for image in images {
                parts.push(json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
            }
            parts.into()
        };
        if self.is_strict
            && let Some(mut earlier) = self.messages.pop_if(|last| last["role"] == "user")
        {
            content = joined(earlier["content"].take(), content);
        }
        self.messages.push(object([("role", "user".into()), ("content", content)]));
    }

    fn add_result(&mut self, call: &str, text: &str) {
        let id = self.call_id(call);
        self.messages.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
    }

    /// An earlier reply, without its reasoning.
    fn assistant(&self, text: &str, calls: &[Call], echo: Option<&Value>) -> Value {
        let extras = &echo.unwrap_or(&Value::Null)["extra"];
        let mut tool_calls = Vec::new();
        for (at, call) in calls.iter().enumerate() {
            let function = object([
                ("name", call.name.as_str().into()),
                ("arguments", call.object().to_string().into()),
            ]);
            let mut extra = extras[at].clone();
            if at == 0 && extra.is_null() && self.wants_signatures() {
                extra = json!({"google": {"thought_signature": UNSIGNED}});
            }
            tool_calls.push(without_nulls(object([
                ("id", self.call_id(&call.id).into()),
                ("type", "function".into()),
                ("function", function),
                ("extra_content", extra),
            ])));
        }
        let mut message = json!({"role": "assistant", "content": text});
        if !tool_calls.is_empty() {
            message["tool_calls"] = tool_calls.into();
        }
        message
    }

    /// Puts a reply's reasoning where this server wants it, which is mostly where it came from.
    fn add_reasoning(
        &self,
        message: &mut Value,
        reasoning: &str,
        opaque: Option<&Opaque>,
        echo: Option<&Value>,
    ) {
        let endpoint = &self.profile.model.endpoint;
        if endpoint.host_has("deepseek.com") || self.profile.has(Quirk::AlwaysEcho) {
            let is_own = opaque.is_some_and(|opaque| opaque.origin == self.origin);
            message["reasoning_content"] = json!(if is_own { reasoning } else { "" });
            return;
        }
        let Some(echo) = echo else { return };
        if !list(&echo["details"]).is_empty() {
            message["reasoning_details"] = echo["details"].clone();
        } else if echo["field"] == "content" {
            let thought = json!([{"type": "text", "text": reasoning}]);
            let mut parts = vec![json!({"type": "thinking", "thinking": thought})];
            if message["content"] != "" {
                parts.push(object([("type", "text".into()), ("text", message["content"].take())]));
            }
            message["content"] = parts.into();
        } else if let Some(field) = echo["field"].as_str() {
            // Groq refuses the field that it sends.
            if !endpoint.host_has("groq.com") {
                message[field] = json!(reasoning);
            }
        } else if echo.is_null() && endpoint.vendor().is_none() {
            message["reasoning_content"] = json!(reasoning);
        }
    }
}
