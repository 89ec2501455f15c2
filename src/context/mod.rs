//! What the model sees: pure functions of the log.

pub mod system;

use std::collections::HashMap;

use crate::protocol::{
    Call, Entry, EntryId, Hash, Message, Prompt, Record, Request, Seen, Setup, Usage, text,
};

pub const UNKNOWN_EFFECT: &str =
    "Interrupted, effect unknown. Check the present state before you repeat this call.";

struct Item {
    #[expect(dead_code)]
    id: EntryId,
    message: Message,
    tokens: u64,
}

/// The messages of the next request, built by applying a branch's entries in order.
#[derive(Default)]
pub struct WorkingSet {
    pub setup: Setup,
    /// The mode that the model was last told of.
    pub mode: crate::protocol::Mode,
    items: Vec<Item>,
    /// Calls that have no result yet.
    pub open_calls: Vec<Call>,
    /// The state in which the model last saw each file.
    pub seen: HashMap<String, Hash>,
    pub last_usage: Option<Usage>,
}

impl WorkingSet {
    pub fn apply(&mut self, record: &Record) {
        match &record.entry {
            Entry::Setup(setup) => {
                // The last note about the mode outweighs the system prompt, so it must be followed by another.
                self.mode = if self.mode == self.setup.mode { setup.mode } else { self.mode };
                self.setup = setup.clone();
            }
            Entry::Mode { mode } => {
                self.mode = *mode;
                self.speak(
                    record.id,
                    Message::User { text: format!("<elpis>{}</elpis>", system::mode(*mode)) },
                );
            }
            Entry::User(prompt) => {
                prompt.attachments.iter().for_each(|attachment| self.see(&attachment.seen));
                self.speak(record.id, Message::User { text: prompt_text(prompt) });
            }
            Entry::Note { text } => {
                self.speak(record.id, Message::User { text: format!("<elpis>{text}</elpis>") })
            }
            Entry::Assistant(reply) => {
                self.last_usage = reply.usage.or(self.last_usage);
                if !reply.text.trim().is_empty() || !reply.calls.is_empty() {
                    let reply = reply.clone();
                    let calls = reply.calls.clone();
                    self.speak(
                        record.id,
                        Message::Assistant {
                            text: reply.text,
                            reasoning: reply.reasoning,
                            calls: reply.calls,
                            opaque: reply.opaque,
                        },
                    );
                    self.open_calls = calls;
                }
            }
            Entry::ToolResult(result) => {
                self.see(&result.seen);
                if let Some(at) = self.open_calls.iter().position(|call| call.id == result.call) {
                    let call = self.open_calls.remove(at);
                    self.push(
                        record.id,
                        Message::Tool {
                            call: call.id,
                            name: call.name,
                            text: result.output.clone(),
                            ok: result.ok,
                        },
                    );
                }
            }
            Entry::Notice(_) | Entry::Error(_) | Entry::Changes(_) | Entry::Restore(_) => {}
        }
    }

    fn see(&mut self, files: &[Seen]) {
        self.seen.extend(files.iter().map(|file| (file.path.clone(), file.hash.clone())));
    }

    /// Providers refuse a history with an unanswered call, which a damaged log could have.
    fn speak(&mut self, id: EntryId, message: Message) {
        for call in std::mem::take(&mut self.open_calls) {
            self.push(
                id,
                Message::Tool {
                    call: call.id,
                    name: call.name,
                    text: UNKNOWN_EFFECT.to_owned(),
                    ok: false,
                },
            );
        }
        self.push(id, message);
    }

    fn push(&mut self, id: EntryId, message: Message) {
        self.items.push(Item { id, tokens: estimate(&message), message });
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            system: &self.setup.system,
            tools: &self.setup.tools,
            messages: self.items.iter().map(|item| &item.message).collect(),
        }
    }

    pub fn has_call(&self, id: &str) -> bool {
        self.items
            .iter()
            .any(|item| matches!(&item.message, Message::Tool { call, .. } if call == id))
    }

    pub fn tokens(&self) -> u64 {
        let tools = serde_json::to_string(&self.setup.tools).unwrap_or_default();
        text::tokens(&self.setup.system)
            + text::tokens(&tools)
            + self.items.iter().map(|item| item.tokens).sum::<u64>()
    }
}

fn prompt_text(prompt: &Prompt) -> String {
    let attached = prompt.attachments.iter().map(|file| {
        format!("\n\n<attached name={:?}>\n{}\n</attached>", file.name, file.text.trim_end())
    });
    prompt.text.clone() + &attached.collect::<String>()
}

fn estimate(message: &Message) -> u64 {
    const FRAMING: u64 = 4;
    FRAMING
        + match message {
            Message::User { text } | Message::Tool { text, .. } => text::tokens(text),
            Message::Assistant { text, reasoning, calls, .. } => {
                text::tokens(text)
                    + text::tokens(reasoning)
                    + calls
                        .iter()
                        .map(|call| 2 * FRAMING + text::tokens(&call.arguments))
                        .sum::<u64>()
            }
        }
}
