//! The body of a `generateContent` request.

use serde::Serialize;
use serde_json::Value;

use crate::config::Thinking;
use crate::protocol::{Message, Request};
use crate::provider::call_id::servers_id;
use crate::provider::history::{self, Outgoing, ReplyPart};
use crate::provider::profile::Profile;
use crate::provider::quirk::{Quirk, UNSIGNED};

/// A whole request, as it is sent.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Body<'a> {
    generation_config: GenerationConfig,
    system_instruction: SystemInstruction<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<[Tool<'a>; 1]>,
    contents: Vec<Content<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<ThinkingConfig>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct ThinkingConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    include_thoughts: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_budget: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_level: Option<String>,
}

#[derive(Serialize)]
struct SystemInstruction<'a> {
    parts: [Part<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tool<'a> {
    function_declarations: Vec<FunctionDeclaration<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FunctionDeclaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters_json_schema: &'a Value,
}

#[derive(Serialize)]
struct Content<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Part<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Outcome<'a>,
    },
    #[serde(untagged)]
    Call {
        function_call: FunctionCall<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thought_signature: Option<&'a str>,
    },
    /// A part of an earlier reply, with its signature, exactly as it came.
    #[serde(untagged)]
    Verbatim(&'a Value),
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    name: &'a str,
    args: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Outcome<'a> {
    Output(&'a str),
    Error(&'a str),
}

pub fn body<'a>(profile: &Profile, request: &'a Request) -> Body<'a> {
    let declarations = request.tools.iter().map(|tool| FunctionDeclaration {
        name: &tool.name,
        description: &tool.description,
        parameters_json_schema: &tool.parameters,
    });
    let tool = Tool { function_declarations: declarations.collect() };
    Body {
        generation_config: GenerationConfig {
            temperature: profile.temperature(),
            max_output_tokens: profile.model.max_output,
            thinking_config: thinking_config(profile),
        },
        system_instruction: SystemInstruction { parts: [Part::Text(request.system)] },
        tools: (!request.tools.is_empty()).then_some([tool]),
        contents: contents(&history::outgoing(profile, request)),
    }
}

/// Gemini 2 takes a budget, and later models take a level.
fn thinking_config(profile: &Profile) -> Option<ThinkingConfig> {
    let by_budget = profile.model.name.contains("gemini-2") != profile.has(Quirk::OtherThinking);
    let thinking = profile.thinking();
    let mut config = ThinkingConfig::default();
    match thinking {
        None if profile.has(Quirk::NoThinking) || profile.facts.thinks == Some(false) => {
            return None;
        }
        None => {}
        Some(Thinking::Off) if by_budget => config.thinking_budget = Some(0),
        Some(Thinking::Off) => config.thinking_level = Some("MINIMAL".to_owned()),
        Some(Thinking::On { budget, .. }) if by_budget => config.thinking_budget = Some(budget),
        Some(Thinking::On { effort, .. }) => {
            config.thinking_level = Some(effort.replace("max", "xhigh").to_uppercase());
        }
    }
    if thinking != Some(Thinking::Off) {
        config.include_thoughts = Some(true);
    }
    Some(config)
}

/// Neighbours of one role are joined. Results stand alone, since Vertex refuses anything beside
/// them, so their images follow in the next content.
fn contents<'a>(history: &[Outgoing<'a>]) -> Vec<Content<'a>> {
    let mut contents: Vec<Content> = Vec::new();
    for group in history::group_results(history) {
        let role = match group[0].message {
            Message::Assistant { .. } => "model",
            Message::User { .. } | Message::Tool { .. } => "user",
        };
        add_content(&mut contents, role, group.iter().flat_map(parts).collect());
        for image in group.iter().flat_map(|outgoing| &outgoing.images) {
            let part = Part::InlineData { mime_type: image.media_type, data: image.base64 };
            add_content(&mut contents, role, vec![part]);
        }
    }
    contents
}

fn add_content<'a>(contents: &mut Vec<Content<'a>>, role: &'static str, parts: Vec<Part<'a>>) {
    let has_results = |content: &Content| {
        content.parts.iter().any(|part| matches!(part, Part::FunctionResponse { .. }))
    };
    match contents.last_mut() {
        Some(last) if last.role == role && !has_results(last) => last.parts.extend(parts),
        _ => contents.push(Content { role, parts }),
    }
}

fn parts<'a>(outgoing: &Outgoing<'a>) -> Vec<Part<'a>> {
    match outgoing.message {
        Message::User { text, .. } => vec![Part::Text(text)],
        Message::Tool { call, name, text, ok, .. } => {
            let response = if *ok { Outcome::Output(text) } else { Outcome::Error(text) };
            vec![Part::FunctionResponse { id: servers_id(call), name, response }]
        }
        Message::Assistant { text, calls, .. } => {
            let is_stub = |part: &Value| part["functionCall"].is_object();
            let parts = history::reply_parts(outgoing.layout(), text, calls, is_stub);
            let mut parts: Vec<Part> = parts.into_iter().map(reply_part).collect();
            sign_first_call(&mut parts);
            parts
        }
    }
}

fn reply_part(part: ReplyPart<'_>) -> Part<'_> {
    match part {
        ReplyPart::Text(text) => Part::Text(text),
        ReplyPart::Verbatim(part) => Part::Verbatim(part),
        ReplyPart::Call { call, stub } => Part::Call {
            function_call: FunctionCall {
                id: servers_id(&call.id),
                name: &call.name,
                args: call.object(),
            },
            thought_signature: stub["thoughtSignature"].as_str(),
        },
    }
}

/// The API refuses a reply whose first call has no signature.
fn sign_first_call(parts: &mut [Part]) {
    for part in parts {
        if let Part::Call { thought_signature, .. } = part {
            thought_signature.get_or_insert(UNSIGNED);
            return;
        }
    }
}
