//! The events of a Messages stream, and the reply that they make.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::protocol::{Call, Reply, Stop, Usage};
use crate::provider::dialect::{Decoder, opaque};
use crate::provider::error::ProviderError;
use crate::provider::json::{self, Count, Lenient, Text};

/// The events, in the order in which they come.
#[derive(Default, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: Lenient<MessageStart>,
    },
    /// The block is a [`BlockStart`]. It stays JSON because it may have to go back unchanged.
    ContentBlockStart {
        index: Count,
        content_block: Lenient<Value>,
    },
    ContentBlockDelta {
        index: Count,
        delta: Lenient<BlockDelta>,
    },
    MessageDelta {
        delta: Lenient<MessageDelta>,
        usage: Lenient<TokenUsage>,
    },
    MessageStop,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
struct MessageStart {
    usage: Lenient<TokenUsage>,
}

#[derive(Default, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum BlockStart {
    Text {
        text: Text,
    },
    Thinking {
        thinking: Text,
        signature: Text,
    },
    RedactedThinking,
    /// The input is usually empty, and follows in deltas.
    ToolUse {
        id: Text,
        name: Text,
        input: Lenient<Map<String, Value>>,
    },
    #[default]
    #[serde(other)]
    Unknown,
}

/// More of a block, in the one field that suits the block. Its `type` says no more than that
/// field does, so a delta without one is understood too.
#[derive(Default, Deserialize)]
struct BlockDelta {
    text: Text,
    thinking: Text,
    signature: Text,
    /// A piece of a call's input.
    partial_json: Text,
}

#[derive(Default, Deserialize)]
struct MessageDelta {
    stop_reason: Text,
}

#[derive(Default, Deserialize)]
struct TokenUsage {
    /// Leaves out what was read from the cache or written to it.
    input_tokens: Count,
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
    output_tokens: Count,
}

impl TokenUsage {
    /// Takes newer counts. They are cumulative, and an event may leave some out.
    fn update(&mut self, newer: &Self) {
        for (count, newer) in [
            (&mut self.input_tokens, newer.input_tokens),
            (&mut self.cache_read_input_tokens, newer.cache_read_input_tokens),
            (&mut self.cache_creation_input_tokens, newer.cache_creation_input_tokens),
            (&mut self.output_tokens, newer.output_tokens),
        ] {
            if newer.0 > 0 {
                *count = newer;
            }
        }
    }

    fn total(&self) -> Usage {
        let cached = self.cache_read_input_tokens.0;
        let cache_write = self.cache_creation_input_tokens.0;
        let input = self.input_tokens.0 + cached + cache_write;
        Usage { input, cached, cache_write, output: self.output_tokens.0 }
    }
}

/// A block as it is kept in the reply's layout.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    Thinking {
        thinking: String,
        signature: String,
    },
    /// A stub, which holds its place among the reply's calls.
    ToolUse {
        call: usize,
    },
    #[serde(untagged)]
    RedactedThinking(Value),
}

impl Block {
    fn is_thinking(&self) -> bool {
        matches!(self, Self::Thinking { .. } | Self::RedactedThinking(_))
    }

    fn is_blank(&self) -> bool {
        matches!(self, Self::Text { text } if text.trim().is_empty())
    }
}

/// The `Decoder` of one reply, which it builds as the events come.
#[derive(Default)]
pub struct AnthropicDecoder {
    /// The blocks so far, by the server's index.
    blocks: BTreeMap<u64, Block>,
    usage: TokenUsage,
    ended: bool,
}

impl Decoder for AnthropicDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        match json::read(event) {
            Event::MessageStart { message } => self.usage.update(&message.usage),
            Event::ContentBlockStart { index, content_block } => {
                self.blocks.insert(index.0, start_block(content_block.0, reply));
            }
            Event::ContentBlockDelta { index, delta } => {
                if let Some(block) = self.blocks.get_mut(&index.0) {
                    extend_block(block, &delta, reply);
                }
            }
            Event::MessageDelta { delta, usage } => {
                self.usage.update(&usage);
                match delta.stop_reason.as_str() {
                    "max_tokens" | "model_context_window_exceeded" => reply.stop = Stop::Length,
                    "refusal" => reply.stop = Stop::Refusal,
                    reason @ "schema_enforcement_failed" => {
                        return Err(ProviderError::transient(reason.to_owned()));
                    }
                    _ => {}
                }
            }
            Event::MessageStop => self.ended = true,
            Event::Unknown => {}
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        self.ended
    }

    fn finish(&mut self, reply: &mut Reply, _: bool) -> Result<(), ProviderError> {
        reply.usage = Some(self.usage.total());
        let mut layout: Vec<&Block> =
            self.blocks.values().filter(|block| !block.is_blank()).collect();
        // Thinking that was cut has no signature, and nothing may end with thinking.
        while layout.last().is_some_and(|block| block.is_thinking()) {
            layout.pop();
        }
        if layout.iter().any(|block| block.is_thinking()) {
            reply.opaque = Some(opaque(json!(layout)));
        }
        if self.ended { Ok(()) } else { Err(ProviderError::cut_short()) }
    }
}

fn start_block(block: Value, reply: &mut Reply) -> Block {
    match json::read(&block) {
        BlockStart::Text { text } => {
            reply.text += &text;
            Block::Text { text: text.0 }
        }
        BlockStart::Thinking { thinking, signature } => {
            reply.reasoning += &thinking;
            Block::Thinking { thinking: thinking.0, signature: signature.0 }
        }
        BlockStart::RedactedThinking => Block::RedactedThinking(block),
        BlockStart::ToolUse { id, name, input } => {
            let arguments =
                if input.is_empty() { String::new() } else { Value::Object(input.0).to_string() };
            reply.calls.push(Call::new(id.0, name.0, arguments));
            Block::ToolUse { call: reply.calls.len() - 1 }
        }
        // Whatever text it has or gets still belongs to the reply.
        BlockStart::Unknown => {
            let text = json::string(&block["text"]);
            reply.text += text;
            Block::Text { text: text.to_owned() }
        }
    }
}

fn extend_block(block: &mut Block, delta: &BlockDelta, reply: &mut Reply) {
    reply.text += &delta.text;
    reply.reasoning += &delta.thinking;
    match block {
        Block::Text { text } => text.push_str(&delta.text),
        Block::Thinking { thinking, signature } => {
            thinking.push_str(&delta.thinking);
            signature.push_str(&delta.signature);
        }
        Block::ToolUse { call } => reply.calls[*call].arguments += &delta.partial_json,
        Block::RedactedThinking(_) => {}
    }
}
