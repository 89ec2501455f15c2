//! A session as lines of text: the answer on standard output, and all else on standard error.

use std::io::{self, IsTerminal};

use super::Printer;
use crate::protocol::{Entry, Event, Outcome, Result, Stop, verb};
use crate::sys::console::{print, report};
use crate::text::{self, t};

pub struct TextPrinter {
    verbose: bool,
    /// A person is watching, so text is shown as it comes. A pipe gets only the finished answer,
    /// which a retry cannot double.
    live: bool,
    in_line: bool,
    working: bool,
}

impl TextPrinter {
    pub fn new(verbose: bool, always_live: bool) -> Self {
        Self {
            verbose,
            live: always_live || io::stdout().is_terminal(),
            in_line: false,
            working: false,
        }
    }

    pub fn end_line(&mut self) -> Result<()> {
        if std::mem::take(&mut self.in_line) { print("\n") } else { Ok(()) }
    }

    fn aside(&mut self, line: &str) -> Result<()> {
        self.end_line()?;
        report(line);
        Ok(())
    }

    /// An entry of an earlier run.
    pub fn replay(&mut self, entry: &Entry) -> Result<()> {
        match entry {
            Entry::User(prompt) => print(&format!("› {}\n", prompt.text)),
            Entry::Assistant(reply) if !reply.text.is_empty() => {
                print(&format!("{}\n", reply.text.trim_end()))
            }
            other => self.entry(other),
        }
    }

    fn entry(&mut self, entry: &Entry) -> Result<()> {
        self.end_line()?;
        match entry {
            Entry::Assistant(reply) => {
                match reply.text.trim_end() {
                    text if self.live || text.is_empty() => {}
                    text if reply.calls.is_empty() && reply.stop != Stop::Interrupted => {
                        print(&format!("{text}\n"))?
                    }
                    text => report(text),
                }
                reply
                    .calls
                    .iter()
                    .filter(|_| self.verbose)
                    .for_each(|call| report(&format!("→ {} {}", call.name, call.arguments)));
            }
            Entry::ToolResult(result) => {
                report(
                    format!(
                        "{} {}  {}  {}",
                        if result.ok { "✓" } else { "✗" },
                        verb(&result.tool),
                        result.target,
                        result.summary()
                    )
                    .trim_end(),
                );
                if (self.verbose
                    && (result.ok || result.exit.is_some() || result.output.contains('\n')))
                    || result.call.is_empty()
                {
                    report(result.output.trim_end());
                }
            }
            Entry::Notice(notice) => report(&notice.message),
            Entry::Error(failure) => report(&t!("console.error", message = failure)),
            Entry::Plan(plan) => report(&plan.checklist()),
            other => other.announcement().iter().for_each(|message| report(message)),
        }
        Ok(())
    }
}

impl Printer for TextPrinter {
    fn event(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Started => self.working = true,
            Event::Text(text) if self.live => {
                self.in_line = !text.ends_with('\n');
                print(text)?;
            }
            Event::Retry { message, millis } => {
                self.aside(&format!("{message} ({})", text::duration(*millis)))?
            }
            Event::Logged(record) if self.working => self.entry(&record.entry)?,
            Event::Notice(notice) => self.aside(&notice.message)?,
            Event::Error(failure) => self.aside(&t!("console.error", message = failure))?,
            Event::Returned(prompt) => self.aside(&t!("exec.not_sent", prompt = prompt))?,
            _ => {}
        }
        Ok(())
    }

    fn done(&mut self, outcome: &Outcome) -> Result<()> {
        if *outcome == Outcome::Interrupted {
            self.aside(&t!("turn.interrupted"))
        } else {
            self.end_line()
        }
    }
}
