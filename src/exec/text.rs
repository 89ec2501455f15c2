//! A session as lines of text: the answer on standard output, and all else on standard error.

use std::io::{self, IsTerminal};

use super::printer::Printer;
use crate::protocol::{Entry, Event, Outcome, Reply, Result, Stop, ToolResult};
use crate::sys::console::{print, report};
use crate::text::{self, i18n, t};

/// Writes a session for a person, or its answer for a pipe.
pub struct TextPrinter {
    /// Also show the arguments and the output of each call.
    verbose: bool,
    /// A person is watching, so text is shown as it comes. A pipe gets only the finished answer,
    /// which a retry cannot double.
    streams: bool,
    /// The last text that was streamed did not end its line.
    is_mid_line: bool,
    turn_has_started: bool,
    /// The answer for a pipe, which waits for the end since the model may be sent back to work.
    answer: Option<String>,
    is_json: bool,
}

impl TextPrinter {
    /// It streams if standard output is a terminal, unless the answer is to be JSON.
    pub fn new(verbose: bool, is_json: bool) -> Self {
        let streams = io::stdout().is_terminal() && !is_json;
        Self {
            verbose,
            streams,
            is_mid_line: false,
            turn_has_started: false,
            answer: None,
            is_json,
        }
    }

    pub fn streaming(verbose: bool) -> Self {
        Self { streams: true, ..Self::new(verbose, false) }
    }

    pub fn end_line(&mut self) -> Result<()> {
        if self.is_mid_line {
            self.is_mid_line = false;
            print("\n")?;
        }
        Ok(())
    }

    /// An entry of an earlier run.
    pub fn replay(&mut self, entry: &Entry) -> Result<()> {
        match entry {
            Entry::User(prompt) if prompt.repeats_command() => Ok(()),
            Entry::User(prompt) => print(&format!("› {}\n", prompt.typed())),
            Entry::Assistant(reply) if !reply.text.is_empty() => {
                print(&format!("{}\n", reply.text.trim_end()))
            }
            other => self.entry(other),
        }
    }

    fn aside(&mut self, line: &str) -> Result<()> {
        self.end_line()?;
        report(line);
        Ok(())
    }

    fn entry(&mut self, entry: &Entry) -> Result<()> {
        self.end_line()?;
        match entry {
            Entry::Assistant(reply) => self.reply(reply),
            Entry::ToolResult(result) => self.result(result),
            Entry::Notice(notice) => report(&notice.message),
            Entry::Error(failure) => report(&t!("console.error", message = failure)),
            Entry::Plan(plan) => report(&plan.checklist()),
            other => {
                if let Some(message) = other.announcement() {
                    report(&message);
                }
            }
        }
        Ok(())
    }

    fn reply(&mut self, reply: &Reply) {
        if let Some(earlier) = self.answer.take() {
            report(&earlier);
        }
        let text = reply.text.trim_end();
        if !self.streams && !text.is_empty() {
            let is_answer = reply.calls.is_empty() && reply.stop != Stop::Interrupted;
            if is_answer {
                self.answer = Some(text.to_owned());
            } else {
                report(text);
            }
        }
        if self.verbose {
            for call in &reply.calls {
                report(&format!("→ {} {}", call.name, call.arguments));
            }
        }
    }

    fn result(&self, result: &ToolResult) {
        report(&result.line());
        let is_in_summary = !result.ok && result.exit.is_none() && !result.output.contains('\n');
        if self.verbose && (result.is_users_command() || !is_in_summary) {
            report(result.output.trim_end());
        } else if result.is_users_command() && !result.printed().is_empty() {
            report(result.printed().trim_end());
        }
    }
}

impl Printer for TextPrinter {
    fn event(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Status(status) => i18n::set_language(&status.language),
            Event::Started => self.turn_has_started = true,
            Event::Text(text) if self.streams => {
                self.is_mid_line = !text.ends_with('\n');
                print(text)?;
            }
            Event::Retry { message, millis } => {
                self.aside(&format!("{message} ({})", text::duration(*millis)))?
            }
            Event::Logged(record) if self.turn_has_started => self.entry(&record.entry)?,
            Event::Child { work, entry, .. } => match &**entry {
                Entry::ToolResult(result) => {
                    self.aside(&format!("  [{}] {}", work.agent, result.line()))?
                }
                Entry::Notice(notice) => {
                    self.aside(&format!("  [{}] {}", work.agent, notice.message))?
                }
                _ => {}
            },
            Event::Notice(notice) => self.aside(&notice.message)?,
            Event::Error(failure) => self.aside(&t!("console.error", message = failure))?,
            Event::Returned(prompt) => self.aside(&t!("exec.not_sent", prompt = prompt))?,
            Event::Text(_)
            | Event::Logged(_)
            | Event::Reasoning(_)
            | Event::History(_)
            | Event::Commands(_)
            | Event::Progress { .. }
            | Event::Ask(_)
            | Event::Older(_)
            | Event::Completions { .. }
            | Event::Activity(_)
            | Event::Answered(_)
            | Event::Finished(_)
            | Event::Closed(_) => {}
        }
        Ok(())
    }

    fn done(&mut self, outcome: &Outcome) -> Result<()> {
        match self.answer.take() {
            Some(answer) if !self.is_json => print(&format!("{answer}\n"))?,
            Some(answer) => match text::json_in(&answer) {
                Ok(value) if *outcome == Outcome::Finished => print(&format!("{value}\n"))?,
                Ok(_) | Err(_) => report(&answer),
            },
            None => {}
        }
        if *outcome == Outcome::Interrupted {
            self.aside(&t!("turn.interrupted"))
        } else {
            self.end_line()
        }
    }
}
