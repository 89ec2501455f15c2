//! What the scripted model does in answer to one request.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde_json::{Value, json};

/// One response.
#[derive(Clone, Default)]
pub struct Step {
    pub text: String,
    pub reasoning: String,
    /// Names, and arguments as text.
    pub calls: Vec<(String, String)>,
    pub ending: Ending,
    /// The server reads no more tokens than this, and says nothing.
    pub window: Option<usize>,
    /// A status, extra header lines and a body, in place of a reply.
    pub(super) raw: Option<Raw>,
    /// The stream stops half-way until this is set.
    pub(super) gate: Option<Arc<AtomicBool>>,
    /// The pause before each event.
    pub(super) pace: Duration,
}

#[derive(Clone)]
pub(super) struct Raw {
    pub status: u16,
    pub headers: String,
    pub body: String,
}

/// How a stream ends.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Clean,
    /// The model has reached its limit of output.
    Length,
    /// The connection closes with no end signal.
    Cut,
    /// The stream stays open until the client leaves.
    Hang,
}

pub fn say(text: &str) -> Step {
    Step { text: text.to_owned(), ..Step::default() }
}

pub fn call(tool: &str, arguments: Value) -> Step {
    Step::default().and(tool, arguments)
}

pub fn shell(command: &str) -> Step {
    call("run_terminal_cmd", json!({"command": command}))
}

pub fn read(path: &str) -> Step {
    call("read_file", json!({"path": path}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Step {
    call("edit_file", json!({"path": path, "old": old, "new": new}))
}

pub fn create(path: &str, content: &str) -> Step {
    call("create_file", json!({"path": path, "content": content}))
}

/// An error that may be retried at once.
pub fn fail(status: u16, message: &str) -> Step {
    raw(status, "retry-after: 0\r\n", &json!({"error": {"message": message}}).to_string())
}

/// Any HTTP response. Each header line ends in CRLF.
pub fn raw(status: u16, headers: &str, body: &str) -> Step {
    let raw = Raw { status, headers: headers.to_owned(), body: body.to_owned() };
    Step { raw: Some(raw), ..Step::default() }
}

impl Step {
    /// Another call in the same response. A string is sent as it is, so it can be bad JSON.
    pub fn and(mut self, tool: &str, arguments: Value) -> Self {
        let arguments = match arguments {
            Value::String(text) => text,
            other => other.to_string(),
        };
        self.calls.push((tool.to_owned(), arguments));
        self
    }

    /// Adds the calls of another step to this response.
    pub fn with(mut self, other: Self) -> Self {
        self.calls.extend(other.calls);
        self
    }

    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: reasoning.to_owned(), ..self }
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    pub fn gated(self, gate: &Arc<AtomicBool>) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    pub fn paced(self, micros: u64) -> Self {
        Self { pace: Duration::from_micros(micros), ..self }
    }
}
