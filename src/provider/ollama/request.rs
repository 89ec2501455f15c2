//! The body of a request to `api/chat`.

use serde::Serialize;
use serde_json::Value;

use crate::config::Thinking;
use crate::protocol::{Message, Request, ToolSpec};
use crate::provider::history::{self, Outgoing};
use crate::provider::profile::Profile;
use crate::provider::quirk::Quirk;

/// A whole request, as it is sent.
#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    think: Option<Think>,
    /// With this and `shift` off, a prompt that is too long is refused rather than cut.
    truncate: bool,
    shift: bool,
    options: Options,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Think {
    Switch(bool),
    Level(&'static str),
}

#[derive(Serialize)]
struct Options {
    num_ctx: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    num_predict: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool<'a> {
    Function { function: &'a ToolSpec },
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum WireMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        images: Vec<&'a str>,
    },
    Assistant {
        content: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        thinking: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall<'a>>,
    },
    Tool {
        content: &'a str,
        tool_name: &'a str,
        tool_call_id: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        images: Vec<&'a str>,
    },
}

#[derive(Serialize)]
struct ToolCall<'a> {
    id: &'a str,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: Value,
}

pub fn body<'a>(profile: &'a Profile, request: &'a Request) -> Body<'a> {
    let mut messages = vec![WireMessage::System { content: request.system }];
    messages.extend(history::outgoing(profile, request).iter().map(message));
    Body {
        model: &profile.model.name,
        stream: true,
        think: think(profile),
        truncate: false,
        shift: false,
        options: Options {
            num_ctx: profile.window(),
            num_predict: profile.model.max_output,
            temperature: profile.temperature(),
        },
        tools: request.tools.iter().map(|function| Tool::Function { function }).collect(),
        messages,
    }
}

fn think(profile: &Profile) -> Option<Think> {
    let takes_level = profile.model.name.contains("gpt-oss");
    let can_think = profile.facts.thinks == Some(true) && !profile.has(Quirk::NoThinking);
    match profile.thinking() {
        Some(Thinking::Off) => Some(Think::Switch(false)),
        Some(Thinking::On { effort: level @ ("low" | "medium" | "high"), .. }) if takes_level => {
            Some(Think::Level(level))
        }
        Some(Thinking::On { .. }) => Some(Think::Switch(true)),
        // Unasked, such a model thinks in its answer.
        None => can_think.then_some(Think::Switch(true)),
    }
}

fn message<'a>(outgoing: &Outgoing<'a>) -> WireMessage<'a> {
    let images = outgoing.images.iter().map(|image| image.base64).collect();
    match outgoing.message {
        Message::User { text, .. } => WireMessage::User { content: text, images },
        Message::Tool { call, name, text, .. } => {
            WireMessage::Tool { content: text, tool_name: name, tool_call_id: call, images }
        }
        Message::Assistant { text, reasoning, calls, .. } => {
            let calls = calls.iter().map(|call| ToolCall {
                id: &call.id,
                function: Function { name: &call.name, arguments: call.object() },
            });
            let thinking = outgoing.echo.is_some().then_some(reasoning.as_str());
            WireMessage::Assistant { content: text, thinking, tool_calls: calls.collect() }
        }
    }
}
