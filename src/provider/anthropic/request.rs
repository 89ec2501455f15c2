//! The body of a Messages request.

use serde::Serialize;
use serde_json::Value;

use crate::config::Thinking;
use crate::protocol::{Message, Request};
use crate::provider::call_id::portable_id;
use crate::provider::history::{self, InlineImage, Outgoing, ReplyPart};
use crate::provider::markers;
use crate::provider::profile::Profile;
use crate::provider::quirk::Quirk;

/// The smallest thinking budget that the API takes.
const LEAST_BUDGET: u64 = 1024;
/// The API requires a cap on output, and every model takes this one.
const UNKNOWN_LIMIT: u64 = 16_000;

/// A whole request, as it is sent.
#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    stream: bool,
    max_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    /// This marker follows the end of the history. The one on `system` outlives a prune.
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
    system: [Block<'a>; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<ThinkingConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum CacheControl {
    Ephemeral,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ThinkingConfig {
    Disabled,
    Adaptive {
        #[serde(skip_serializing_if = "Option::is_none")]
        display: Option<&'static str>,
    },
    Enabled {
        budget_tokens: u64,
    },
}

#[derive(Serialize)]
struct OutputConfig {
    effort: &'static str,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    Image {
        source: ImageSource<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    ToolUse {
        id: String,
        name: &'a str,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: Vec<Block<'a>>,
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    /// A block of an earlier reply, such as signed thinking, exactly as it came.
    #[serde(untagged)]
    Verbatim(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ImageSource<'a> {
    Base64 { media_type: &'a str, data: &'a str },
}

pub fn body<'a>(profile: &'a Profile, request: &'a Request) -> Body<'a> {
    let history = history::outgoing(profile, request);
    let cache_control = (!profile.has(Quirk::NoCacheHints)).then_some(CacheControl::Ephemeral);
    let tools = request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
    });
    let mut body = Body {
        model: &profile.model.name,
        stream: true,
        max_tokens: profile.output_cap().unwrap_or(profile.share_of_output(UNKNOWN_LIMIT)),
        temperature: profile.temperature(),
        cache_control: cache_control.filter(|_| !profile.has(Quirk::NoAutomaticCache)),
        system: [Block::Text { text: request.system, cache_control }],
        thinking: None,
        output_config: None,
        tools: tools.collect(),
        messages: messages(&history, &markers::marked(profile, request)),
    };
    add_thinking(&mut body, profile, history.get(history::turn_start(request) + 1));
    body
}

/// `first_reply` is the model's first reply in the present turn.
fn add_thinking(body: &mut Body, profile: &Profile, first_reply: Option<&Outgoing>) {
    let thinking = profile.thinking();
    let is_adaptive = profile.is_adaptive() != profile.has(Quirk::OtherThinking);
    if thinking == Some(Thinking::Off) {
        body.thinking = Some(ThinkingConfig::Disabled);
    } else if is_adaptive && !profile.has(Quirk::NoThinking) {
        let display = (!profile.has(Quirk::NoSummary)).then_some("summarized");
        body.thinking = Some(ThinkingConfig::Adaptive { display });
        body.output_config = thinking.map(|thinking| match thinking.effort() {
            "minimal" => OutputConfig { effort: "low" },
            effort => OutputConfig { effort },
        });
    } else if let Some(Thinking::On { budget, .. }) = thinking {
        // With a budget, a turn that began without a thinking block must go on without.
        if first_reply.is_some_and(|reply| reply.layout().is_none()) {
            return;
        }
        let budget_tokens = budget.min(body.max_tokens.saturating_mul(3) / 4).max(LEAST_BUDGET);
        body.max_tokens = body.max_tokens.max(budget_tokens + LEAST_BUDGET / 4);
        body.thinking = Some(ThinkingConfig::Enabled { budget_tokens });
    }
}

/// Roles must alternate, so neighbours of one role are joined.
fn messages<'a>(history: &[Outgoing<'a>], marked: &[usize]) -> Vec<WireMessage<'a>> {
    let mut messages: Vec<WireMessage> = Vec::new();
    for (at, mut next) in history.iter().map(message).enumerate() {
        if marked.contains(&at)
            && let Some(
                Block::Text { cache_control, .. }
                | Block::Image { cache_control, .. }
                | Block::ToolResult { cache_control, .. },
            ) = next.content.last_mut()
        {
            *cache_control = Some(CacheControl::Ephemeral);
        }
        match messages.last_mut() {
            Some(last) if last.role == next.role => last.content.extend(next.content),
            _ => messages.push(next),
        }
    }
    messages
}

fn message<'a>(outgoing: &Outgoing<'a>) -> WireMessage<'a> {
    match outgoing.message {
        Message::User { text, .. } => {
            WireMessage { role: "user", content: content(text, &outgoing.images) }
        }
        Message::Tool { call, text, ok, .. } => {
            let result = Block::ToolResult {
                tool_use_id: portable_id(call),
                content: content(text, &outgoing.images),
                is_error: !ok,
                cache_control: None,
            };
            WireMessage { role: "user", content: vec![result] }
        }
        Message::Assistant { text, calls, .. } => {
            let is_stub = |block: &Value| block["type"] == "tool_use";
            let parts = history::reply_parts(outgoing.layout(), text, calls, is_stub);
            let content = parts.into_iter().filter_map(reply_block).collect();
            WireMessage { role: "assistant", content }
        }
    }
}

fn reply_block(part: ReplyPart<'_>) -> Option<Block<'_>> {
    match part {
        ReplyPart::Text(text) => text_block(text),
        ReplyPart::Verbatim(block) => Some(Block::Verbatim(block)),
        ReplyPart::Call { call, .. } => Some(Block::ToolUse {
            id: portable_id(&call.id),
            name: &call.name,
            input: call.object(),
        }),
    }
}

fn content<'a>(text: &'a str, images: &[InlineImage<'a>]) -> Vec<Block<'a>> {
    let mut blocks = Vec::from_iter(text_block(text));
    for image in images {
        let source = ImageSource::Base64 { media_type: image.media_type, data: image.base64 };
        blocks.push(Block::Image { source, cache_control: None });
    }
    blocks
}

/// A block for the text, unless it is blank, which the API refuses.
fn text_block(text: &str) -> Option<Block<'_>> {
    (!text.trim().is_empty()).then_some(Block::Text { text, cache_control: None })
}
