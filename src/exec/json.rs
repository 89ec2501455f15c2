//! `exec --json`: one object a line. Programs depend on these names.

use serde_json::{Value, json};

use super::Printer;
use crate::protocol::{Entry, Event, Failure, NotRun, Notice, Outcome, Result};
use crate::sys::console::print_line;

#[derive(Default)]
pub struct JsonPrinter {
    introduced: bool,
    /// Lines that wait so that the `session` line comes first.
    held: Vec<Value>,
    /// What a resume logs about an earlier crash comes before this, and is not part of the turn.
    working: bool,
    answer: String,
    refused: u64,
}

impl Printer for JsonPrinter {
    fn event(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Status(status) if !self.introduced && !status.name.is_empty() => {
                self.introduced = true;
                self.held
                    .insert(0, json!({"type": "session", "id": status.id, "name": status.name}));
            }
            Event::Started => self.working = true,
            Event::Text(text) => self.held.push(json!({"type": "text", "text": text})),
            Event::Reasoning(text) => self.held.push(json!({"type": "reasoning", "text": text})),
            Event::Retry { message, .. } => {
                self.held.push(json!({"type": "retry", "message": message}))
            }
            Event::Notice(notice) => self.notice(notice),
            Event::Error(failure) => self.error(failure),
            Event::Logged(record) if self.working => self.entry(&record.entry),
            _ => {}
        }
        if self.introduced { self.flush() } else { Ok(()) }
    }

    fn done(&mut self, outcome: &Outcome) -> Result<()> {
        self.held.push(json!({"type": "done", "status": outcome.word(), "text": self.answer, "refused": self.refused}));
        self.flush()
    }
}

impl JsonPrinter {
    fn entry(&mut self, entry: &Entry) {
        match entry {
            Entry::Assistant(reply) => {
                self.answer.clone_from(&reply.text);
                self.held.extend(reply.usage.map(|usage| json!({"type": "usage", "input": usage.input, "cached": usage.cached, "output": usage.output, "model": reply.model})));
                self.held.extend(reply.calls.iter().map(|call| json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.object()})));
            }
            Entry::ToolResult(result) => {
                self.refused += u64::from(matches!(
                    result.not_run,
                    Some(NotRun::Unapproved | NotRun::Denied | NotRun::Rejected)
                ));
                self.held.push(json!({"type": "tool_result", "id": result.call, "ok": result.ok, "output": result.output}));
            }
            Entry::Notice(notice) => self.notice(notice),
            Entry::Error(failure) => self.error(failure),
            Entry::Prune(_) => self.announce("pruned", entry),
            Entry::Checkpoint(_) => self.announce("checkpoint", entry),
            Entry::Recalled { .. } => self.announce("recalled", entry),
            _ => {}
        }
    }

    fn announce(&mut self, code: &str, entry: &Entry) {
        entry
            .announcement()
            .into_iter()
            .for_each(|message| self.notice(&Notice::new(code, message)));
    }

    fn notice(&mut self, Notice { code, message }: &Notice) {
        if code == "refused" {
            crate::sys::console::report(message);
        }
        self.held.push(json!({"type": "notice", "code": code, "message": message}));
    }

    fn error(&mut self, Failure { kind: code, message }: &Failure) {
        self.held.push(json!({"type": "error", "code": code, "message": message}));
    }

    fn flush(&mut self) -> Result<()> {
        self.held.drain(..).try_for_each(|line| print_line(&line.to_string()))
    }
}
