//! `exec --json`: one object a line.

use serde::Serialize;
use serde_json::Value;

use super::printer::Printer;
use crate::protocol::{
    Checked, Entry, Event, Failure, FailureKind, NotRun, Notice, Outcome, Reply, Result, Stop,
    ToolResult, TurnVerdict, Usage,
};
use crate::sys::LogErr;
use crate::sys::console::{print_line, report};
use crate::text;

/// One line of output. Programs depend on these names: add to them, and never change one.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ExecLine {
    /// First, unless the run fails before the session is stored.
    Session {
        id: String,
        name: String,
    },
    /// The next piece of the answer.
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    /// The pieces of this step so far are void.
    Retry {
        message: String,
    },
    /// The tokens of one request. The input includes what was cached.
    Usage {
        input: u64,
        cached: u64,
        output: u64,
        model: String,
    },
    ToolCall {
        id: String,
        name: String,
        arguments: Value,
    },
    ToolResult {
        id: String,
        ok: bool,
        output: String,
    },
    Notice {
        code: String,
        message: String,
    },
    Error {
        code: FailureKind,
        message: String,
    },
    /// Always last, with the last answer and the number of calls that lacked approval.
    Done {
        status: &'static str,
        text: String,
        refused: u64,
        /// Of every request in the run.
        usage: Totals,
        /// In USD. Null if any request's price is unknown.
        cost: Option<f64>,
        changed: Vec<String>,
        verdict: Checked,
        /// The answer as a value, if it had to fit a schema and does.
        #[serde(skip_serializing_if = "Option::is_none")]
        output: Option<Value>,
    },
    /// A subagent's line: one of the others, with `agent` and the `parent_call` that it answers.
    #[serde(untagged)]
    OfChild(Value),
}

#[derive(Serialize)]
struct Totals {
    input: u64,
    cached: u64,
    output: u64,
}

/// Writes a turn as `ExecLine`s.
#[derive(Default)]
pub struct JsonPrinter {
    /// Lines that wait so that the `session` line comes first.
    held: Vec<ExecLine>,
    has_named_session: bool,
    /// What a resume logs about an earlier crash comes before the turn, and is not part of it.
    turn_has_started: bool,
    last_answer: String,
    refused_calls: u64,
    usage: Usage,
    cost: f64,
    lacks_price: bool,
    verdict: TurnVerdict,
    has_schema: bool,
}

impl Printer for JsonPrinter {
    fn event(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Status(status) if !self.has_named_session && !status.name.is_empty() => {
                self.has_named_session = true;
                let line = ExecLine::Session { id: status.id.clone(), name: status.name.clone() };
                self.held.insert(0, line);
            }
            Event::Started => self.turn_has_started = true,
            Event::Text(text) => self.held.push(ExecLine::Text { text: text.clone() }),
            Event::Reasoning(text) => self.held.push(ExecLine::Reasoning { text: text.clone() }),
            Event::Retry { message, .. } => {
                self.held.push(ExecLine::Retry { message: message.clone() });
            }
            Event::Notice(notice) => self.notice(notice),
            Event::Error(failure) => self.error(failure),
            Event::Logged(record) if self.turn_has_started => self.entry(&record.entry),
            Event::Child { call, work, entry } => self.entry_of_child(entry, &work.agent, call),
            Event::Status(_)
            | Event::Logged(_)
            | Event::History(_)
            | Event::Commands(_)
            | Event::Progress { .. }
            | Event::Ask(_)
            | Event::Older(_)
            | Event::Completions { .. }
            | Event::Activity(_)
            | Event::Answered(_)
            | Event::Returned(_)
            | Event::Finished(_)
            | Event::Closed(_) => {}
        }
        if self.has_named_session { self.flush() } else { Ok(()) }
    }

    fn done(&mut self, outcome: &Outcome) -> Result<()> {
        let Usage { input, cached, output, .. } = self.usage;
        self.held.push(ExecLine::Done {
            status: outcome.word(),
            text: self.last_answer.clone(),
            refused: self.refused_calls,
            usage: Totals { input, cached, output },
            cost: (!self.lacks_price).then_some(self.cost),
            changed: self.verdict.changed.clone(),
            verdict: self.verdict.checked,
            output: text::json_in(&self.last_answer)
                .ok()
                .filter(|_| self.has_schema && *outcome == Outcome::Finished),
        });
        self.flush()
    }
}

impl JsonPrinter {
    pub fn new(has_schema: bool) -> Self {
        Self { has_schema, ..Self::default() }
    }

    /// Its requests and refusals count as the run's, and its answer does not.
    fn entry_of_child(&mut self, entry: &Entry, agent: &str, call: &str) {
        let first = self.held.len();
        let last_answer = self.last_answer.clone();
        self.entry(entry);
        self.last_answer = last_answer;
        for line in &mut self.held[first..] {
            let mut fields = serde_json::json!(line);
            fields["agent"] = agent.into();
            fields["parent_call"] = call.into();
            *line = ExecLine::OfChild(fields);
        }
    }

    fn entry(&mut self, entry: &Entry) {
        match entry {
            Entry::Assistant(reply) => self.reply(reply),
            Entry::ToolResult(result) => self.result(result),
            Entry::Notice(notice) => self.notice(notice),
            Entry::Error(failure) => self.error(failure),
            Entry::Prune(_) => self.announce("pruned", entry),
            Entry::LeftOut(_) => self.announce("images_left_out", entry),
            Entry::Verdict(verdict) => self.verdict.clone_from(verdict),
            Entry::Aside(reply) => self.bill(reply),
            Entry::Checkpoint(checkpoint) => {
                if let Some(reply) = &checkpoint.written_by {
                    self.bill(reply);
                }
                self.announce("checkpoint", entry);
            }
            Entry::Instructions(_) => self.announce("instructions", entry),
            Entry::Recalled { .. } => self.announce("recalled", entry),
            Entry::Setup(_)
            | Entry::Child(_)
            | Entry::User(_)
            | Entry::Note { .. }
            | Entry::Control(_)
            | Entry::Mode { .. }
            | Entry::Model(_)
            | Entry::Runtime { .. }
            | Entry::Plan(_)
            | Entry::Pin { .. }
            | Entry::Changes(_)
            | Entry::Restore(_) => {}
        }
    }

    fn bill(&mut self, reply: &Reply) {
        self.cost += reply.cost.unwrap_or(0.0);
        self.lacks_price |= reply.cost.is_none() && reply.stop != Stop::Interrupted;
        if let Some(usage) = reply.usage {
            self.usage += usage;
            self.held.push(ExecLine::Usage {
                input: usage.input,
                cached: usage.cached,
                output: usage.output,
                model: reply.model.clone(),
            });
        }
    }

    fn reply(&mut self, reply: &Reply) {
        self.last_answer.clone_from(&reply.text);
        self.bill(reply);
        for call in &reply.calls {
            self.held.push(ExecLine::ToolCall {
                id: call.id.clone(),
                name: call.name.clone(),
                arguments: call.object(),
            });
        }
    }

    fn result(&mut self, result: &ToolResult) {
        match result.not_run {
            Some(NotRun::Unapproved | NotRun::Denied | NotRun::Rejected) => self.refused_calls += 1,
            Some(NotRun::Interrupted | NotRun::Deferred) | None => {}
        }
        self.held.push(ExecLine::ToolResult {
            id: result.call.clone(),
            ok: result.ok,
            output: result.output.clone(),
        });
    }

    fn announce(&mut self, code: &str, entry: &Entry) {
        if let Some(message) = entry.announcement() {
            self.held.push(ExecLine::Notice { code: code.to_owned(), message });
        }
    }

    fn notice(&mut self, Notice { code, message }: &Notice) {
        // Standard error names the flag that would allow a call, with or without `--json`.
        if code == "refused" {
            report(message);
        }
        self.held.push(ExecLine::Notice { code: code.clone(), message: message.clone() });
    }

    fn error(&mut self, failure: &Failure) {
        self.held.push(ExecLine::Error { code: failure.kind, message: failure.message.clone() });
    }

    fn flush(&mut self) -> Result<()> {
        for line in self.held.drain(..) {
            if let Some(json) = serde_json::to_string(&line).log_err() {
                print_line(&json)?;
            }
        }
        Ok(())
    }
}
