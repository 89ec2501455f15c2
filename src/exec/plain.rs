//! `--plain`: a chat that reads and writes whole lines, for screen readers and dumb terminals.

use std::io::{self, BufRead, IsTerminal};

use tokio::sync::mpsc;

use super::dialog;
use super::printer::Printer;
use super::text::TextPrinter;
use crate::protocol::{Choice, Command, Event, Needs, Question, Result, is_farewell, resume_hint};
use crate::session::{Handle, Opening};
use crate::sys::LogErr;
use crate::sys::console::{Ending, Signals, print, report};
use crate::sys::terminal::{Unechoed, discard_typed};
use crate::text::i18n;

const PROMPT: &str = "› ";

struct Chat {
    session: Handle,
    printer: TextPrinter,
    /// What the user types.
    lines: mpsc::UnboundedReceiver<String>,
    /// The lines so far of a prompt that goes on after a backslash.
    draft: String,
    question: Option<Question>,
    is_busy: bool,
    /// The session has answered its opening questions, if it had any.
    is_open: bool,
    session_name: String,
    unechoed: Option<Unechoed>,
}

pub async fn run(opening: Opening, prompt: Option<String>) -> Result<()> {
    let verbose = opening.layers.switch("ELPIS_VERBOSE")?.unwrap_or(false);
    let mut chat = Chat {
        is_busy: prompt.is_some(),
        session: Handle::open(opening, prompt.map(Into::into)),
        printer: TextPrinter::streaming(verbose),
        lines: read_lines(),
        draft: String::new(),
        question: None,
        is_open: false,
        session_name: String::new(),
        unechoed: None,
    };
    let ended = chat.converse().await;
    chat.session.close().await;
    if !chat.session_name.is_empty() {
        report(&resume_hint(&chat.session_name));
    }
    ended
}

/// The lines of standard input, read on a thread of their own.
fn read_lines() -> mpsc::UnboundedReceiver<String> {
    let (sender, lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        for line in io::stdin().lock().split(b'\n').map_while(io::Result::ok) {
            if sender.send(String::from_utf8_lossy(&line).trim_end().to_owned()).is_err() {
                break;
            }
        }
    });
    lines
}

impl Chat {
    async fn converse(&mut self) -> Result<()> {
        let mut signals = Signals::listen()?;
        loop {
            let wants_line = self.question.is_some() || (self.is_open && !self.is_busy);
            tokio::select! {
                biased;
                ending = signals.next() => match ending {
                    Ending::Interrupt if self.is_busy => self.session.send(Command::Interrupt),
                    _ => return Ok(()),
                },
                event = self.session.next() => match event {
                    Event::Closed(failure) => return failure.map_or(Ok(()), Err),
                    event => self.show(event)?,
                },
                line = self.lines.recv(), if wants_line => match line {
                    Some(line) if self.question.is_some() => self.answer(&line)?,
                    Some(line) if !is_farewell(&line) => self.compose(&line)?,
                    _ => return Ok(()),
                },
            }
        }
    }

    fn answer(&mut self, line: &str) -> Result<()> {
        let Some(question) = &self.question else { return Ok(()) };
        let Some(answer) = dialog::read_answer(question, line) else {
            return dialog::print_choices(question, line);
        };
        self.session.send(Command::Answer(question.id, answer));
        self.question = None;
        Ok(())
    }

    fn compose(&mut self, line: &str) -> Result<()> {
        if let Some(start) = line.strip_suffix('\\') {
            self.draft += start;
            self.draft.push('\n');
        } else if line.is_empty() && self.draft.is_empty() {
            print(PROMPT)?;
        } else {
            let prompt = std::mem::take(&mut self.draft) + line;
            self.is_busy = true;
            self.session.send(Command::Submit(prompt.into()));
        }
        Ok(())
    }

    fn show(&mut self, event: Event) -> Result<()> {
        match event {
            Event::History(page) => {
                for record in &page.records {
                    self.printer.replay(&record.entry)?;
                }
            }
            Event::Status(status) => {
                i18n::set_language(&status.language);
                self.session_name = status.name;
                if !self.is_open && !self.is_busy {
                    print(PROMPT)?;
                }
                self.is_open = true;
            }
            Event::Ask(question) => self.ask(question)?,
            Event::Answered(_) => {
                self.question = None;
                self.unechoed = None;
            }
            Event::Finished(outcome) => {
                self.is_busy = false;
                self.printer.done(&outcome)?;
                print(PROMPT)?;
            }
            event => self.printer.event(&event)?,
        }
        Ok(())
    }

    fn ask(&mut self, question: Question) -> Result<()> {
        if io::stdin().is_terminal() {
            // What was typed ahead was meant as a prompt, not as an answer.
            discard_typed().log_err();
            while let Ok(line) = self.lines.try_recv() {
                self.session.send(Command::Queue(line.into()));
            }
        }
        self.printer.end_line()?;
        let is_secret = |choice: &Choice| matches!(choice.needs, Needs::Line { masked: true, .. });
        self.unechoed = None;
        if question.choices.iter().any(is_secret) {
            self.unechoed = Unechoed::start();
        }
        dialog::print_question(&question)?;
        dialog::print_choices(&question, "")?;
        self.question = Some(question);
        Ok(())
    }
}
