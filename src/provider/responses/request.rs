//! The body of a Responses request.

use serde::Serialize;
use serde_json::Value;

use crate::config::Thinking;
use crate::protocol::{Message, Request};
use crate::provider::call_id::portable_id;
use crate::provider::history::{self, InlineImage, Outgoing, ReplyPart};
use crate::provider::profile::Profile;
use crate::provider::quirk::Quirk;

/// A whole request, as it is sent.
#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    stream: bool,
    /// The server keeps nothing, so every request carries the whole history.
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_cache_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    input: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Reasoning {
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool<'a> {
    Function { name: &'a str, description: &'a str, parameters: &'a Value, strict: bool },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Content<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    /// A plan takes function tools only here or in a namespace.
    AdditionalTools {
        role: &'static str,
        tools: Vec<Tool<'a>>,
    },
    FunctionCall {
        /// The item's own id, which ties it to the reasoning before it.
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: String,
        name: &'a str,
        arguments: String,
    },
    FunctionCallOutput {
        call_id: String,
        output: Content<'a>,
    },
    /// An item of an earlier reply, such as encrypted reasoning, exactly as it came.
    #[serde(untagged)]
    Verbatim(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a str),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { image_url: String, detail: &'static str },
}

pub fn body<'a>(profile: &'a Profile, request: &'a Request) -> Body<'a> {
    let has_cache_key = !profile.has(Quirk::NoCacheHints) && !request.cache_key.is_empty();
    let tools = request.tools.iter().map(|tool| Tool::Function {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
        strict: false,
    });
    // Newer models do not cache `instructions`, but Ollama's templates know no `developer`.
    let is_ollama = profile.facts.truncates || profile.model.endpoint.has_ollamas_port();
    let is_plan = profile.model.endpoint.is_plan();
    let mut tools: Vec<Tool> = tools.collect();
    let mut input = Vec::new();
    if is_plan && !tools.is_empty() {
        input.push(Item::AdditionalTools { role: "developer", tools: std::mem::take(&mut tools) });
    }
    if !is_ollama {
        input.push(Item::Message {
            role: "developer",
            content: Content::Text(request.system),
            phase: None,
        });
    }
    input.extend(history::outgoing(profile, request).iter().flat_map(items));
    Body {
        model: &profile.model.name,
        stream: true,
        store: false,
        temperature: profile.temperature().filter(|_| !is_plan),
        max_output_tokens: profile.model.max_output.filter(|_| !is_plan),
        reasoning: reasoning(profile),
        include: (!profile.has(Quirk::NoEcho)).then_some(["reasoning.encrypted_content"]),
        prompt_cache_key: has_cache_key.then_some(&request.cache_key),
        instructions: is_ollama.then_some(request.system),
        tools,
        input,
    }
}

/// The reasoning options. A known vendor is asked for a summary even if the user set nothing.
fn reasoning(profile: &Profile) -> Option<Reasoning> {
    let thinking = profile.thinking();
    let is_wanted = thinking.is_some() || profile.model.endpoint.vendor().is_some();
    if !is_wanted || profile.has(Quirk::NoThinking) {
        return None;
    }
    let wants_summary = thinking != Some(Thinking::Off) && !profile.has(Quirk::NoSummary);
    let summary = wants_summary.then_some("auto");
    Some(Reasoning { effort: thinking.map(Thinking::effort), summary })
}

fn items<'a>(outgoing: &Outgoing<'a>) -> Vec<Item<'a>> {
    match outgoing.message {
        Message::User { text, .. } => {
            vec![Item::Message {
                role: "user",
                content: content(text, &outgoing.images),
                phase: None,
            }]
        }
        Message::Tool { call, text, .. } => {
            let output = content(text, &outgoing.images);
            vec![Item::FunctionCallOutput { call_id: portable_id(call), output }]
        }
        Message::Assistant { text, calls, .. } => {
            let is_stub = |item: &Value| item["type"] == "function_call";
            let parts = history::reply_parts(outgoing.layout(), text, calls, is_stub);
            let phase = outgoing.echo.and_then(|echo| echo["phase"].as_str());
            parts.into_iter().map(|part| reply_item(part, phase)).collect()
        }
    }
}

fn reply_item<'a>(part: ReplyPart<'a>, phase: Option<&'a str>) -> Item<'a> {
    match part {
        ReplyPart::Text(text) => {
            Item::Message { role: "assistant", content: Content::Text(text), phase }
        }
        ReplyPart::Verbatim(item) => Item::Verbatim(item),
        ReplyPart::Call { call, stub } => Item::FunctionCall {
            id: stub["id"].as_str(),
            call_id: portable_id(&call.id),
            name: &call.name,
            arguments: call.object().to_string(),
        },
    }
}

fn content<'a>(text: &'a str, images: &[InlineImage]) -> Content<'a> {
    if images.is_empty() {
        return Content::Text(text);
    }
    let mut parts = vec![Part::InputText { text }];
    for image in images {
        parts.push(Part::InputImage { image_url: image.data_url(), detail: "auto" });
    }
    Content::Parts(parts)
}
