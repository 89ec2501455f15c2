//! `--plain`: a chat that reads and writes whole lines, for screen readers and dumb terminals.

use std::io::{self, BufRead};

use rustix::termios;
use tokio::sync::mpsc;

use super::{Printer, TextPrinter};
use crate::protocol::{
    Answer, Command, Detail, ENTER, Event, Needs, Question, Result, is_farewell,
};
use crate::session::{Handle, Opening};
use crate::sys::console::{Ending, Endings, print, print_line};
use crate::text::t;

struct Chat {
    session: Handle,
    printer: TextPrinter,
    question: Option<Question>,
    /// Lines are read only while this is false, or a question is open.
    busy: bool,
    /// The session has answered its opening questions, if it had any.
    open: bool,
    name: String,
    unechoed: Option<Unechoed>,
}

/// While this lives, the terminal does not show what is typed.
struct Unechoed(termios::Termios);

impl Unechoed {
    fn start() -> Option<Self> {
        let before = termios::tcgetattr(io::stdin()).ok()?;
        let mut quiet = before.clone();
        quiet.local_modes -= termios::LocalModes::ECHO;
        quiet.local_modes |= termios::LocalModes::ECHONL;
        termios::tcsetattr(io::stdin(), termios::OptionalActions::Now, &quiet)
            .ok()
            .map(|()| Self(before))
    }
}

impl Drop for Unechoed {
    fn drop(&mut self) {
        _ = termios::tcsetattr(io::stdin(), termios::OptionalActions::Now, &self.0);
    }
}

pub async fn run(opening: Opening, prompt: Option<String>) -> Result<()> {
    let printer = TextPrinter::new(opening.layers.switch("ELPIS_VERBOSE")?.unwrap_or(false), true);
    let busy = prompt.is_some();
    let mut chat = Chat {
        session: Handle::open(opening, prompt.map(Into::into)),
        printer,
        question: None,
        busy,
        open: false,
        name: String::new(),
        unechoed: None,
    };
    let ended = chat.converse().await;
    chat.session.close().await;
    if !chat.name.is_empty() {
        crate::sys::console::report(&crate::protocol::resume_hint(&chat.name));
    }
    ended
}

impl Chat {
    async fn converse(&mut self) -> Result<()> {
        let (sender, mut lines) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            io::stdin().lock().split(b'\n').map_while(io::Result::ok).try_for_each(|line| {
                sender.send(String::from_utf8_lossy(&line).trim_end().to_owned())
            })
        });
        let (mut endings, mut draft) = (Endings::listen()?, String::new());
        loop {
            tokio::select! {
                biased;
                ending = endings.next() => match ending {
                    Ending::Interrupt if self.busy => self.session.send(Command::Interrupt),
                    _ => return Ok(()),
                },
                event = self.session.next() => match event {
                    Event::Closed(failure) => return failure.map_or(Ok(()), Err),
                    Event::Ask(question) if io::IsTerminal::is_terminal(&io::stdin()) => {
                        // What was typed ahead was meant as a prompt, not as an answer.
                        _ = termios::tcflush(io::stdin(), termios::QueueSelector::IFlush);
                        while let Ok(line) = lines.try_recv() {
                            self.session.send(Command::Queue(line.into()));
                        }
                        self.show(Event::Ask(question))?;
                    }
                    event => self.show(event)?,
                },
                line = lines.recv(), if self.question.is_some() || (self.open && !self.busy) => match (line, &self.question) {
                    (None, _) => return Ok(()),
                    (Some(line), Some(question)) => match read_answer(question, &line) {
                        Some(answer) => self.session.send(Command::Answer(self.question.take().map_or(0, |question| question.id), answer)),
                        None => print(&options(question))?,
                    },
                    (Some(line), None) if is_farewell(&line) => return Ok(()),
                    (Some(line), None) => match line.strip_suffix('\\') {
                        Some(start) => draft.extend([start, "\n"]),
                        None if line.is_empty() && draft.is_empty() => print("› ")?,
                        None => {
                            self.busy = true;
                            self.session.send(Command::Submit((std::mem::take(&mut draft) + &line).into()));
                        }
                    },
                },
            }
        }
    }

    fn show(&mut self, event: Event) -> Result<()> {
        match event {
            Event::History(page) => {
                page.records.iter().try_for_each(|record| self.printer.replay(&record.entry))
            }
            Event::Status(status) => {
                self.name = status.name;
                if std::mem::replace(&mut self.open, true) || self.busy {
                    Ok(())
                } else {
                    print("› ")
                }
            }
            Event::Ask(question) => {
                self.printer.end_line()?;
                let is_secret = |choice: &crate::protocol::Choice| {
                    matches!(choice.needs, Needs::Line { masked: true, .. })
                };
                self.unechoed =
                    question.choices.iter().any(is_secret).then(Unechoed::start).flatten();
                print_question(&question)?;
                print(&options(self.question.insert(question)))
            }
            Event::Answered(_) => {
                (self.question, self.unechoed) = (None, None);
                Ok(())
            }
            Event::Finished(outcome) => {
                self.busy = false;
                self.printer.done(&outcome)?;
                print("› ")
            }
            event => self.printer.event(&event),
        }
    }
}

pub(super) fn print_question(question: &Question) -> Result<()> {
    print_line(&question.title)?;
    for detail in &question.details {
        match detail {
            Detail::Text(text) | Detail::Warning(text) | Detail::Command(text) => print_line(text)?,
            Detail::Chart(_) => {}
            Detail::Diff(diff) => {
                print(&format!("{}\n{}", diff.path, diff.hunks.replace("\r\n", "\n")))?
            }
        }
    }
    for (at, row) in question.rows.iter().enumerate() {
        print_line(&format!(
            "{:>3}. {}{}  {}",
            at + 1,
            row.ticked.map_or("", |ticked| if ticked { "[x] " } else { "[ ] " }),
            row.label,
            row.hint
        ))?;
    }
    Ok(())
}

fn options(question: &Question) -> String {
    let usable =
        question.choices.iter().filter(|choice| !matches!(choice.needs, Needs::Editor { .. }));
    let listed = usable.map(|choice| {
        let key = if choice.key == ENTER { String::new() } else { choice.key.to_string() };
        let row = if question.rows.is_empty() || question.has_ticks() {
            String::new()
        } else {
            t!("plain.number")
        };
        let text = if let Needs::Line { prompt, .. } = &choice.needs {
            format!("[{prompt}]")
        } else {
            String::new()
        };
        let typed = [key, row, text].join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{}: {}", if typed.is_empty() { "Enter" } else { &typed }, choice.label)
    });
    let ticks = question.has_ticks().then(|| t!("plain.ticks"));
    format!(
        "{}\n? ",
        listed
            .chain(ticks)
            .chain([format!("q: {}", t!("choice.cancel"))])
            .collect::<Vec<_>>()
            .join("; ")
    )
}

/// A choice's letter, then row numbers, then any text.
fn read_answer(question: &Question, line: &str) -> Option<Answer> {
    let (first, after) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    if first == "q" {
        return Some(Answer::default());
    }
    let first = first.to_lowercase();
    let letter = match first.as_str() {
        "yes" => "y",
        "no" => "n",
        other => other,
    };
    let named = question.choices.iter().find(|choice| {
        letter.chars().eq([choice.key]) && !matches!(choice.needs, Needs::Editor { .. })
    });
    let (choice, rest) = named.map(|choice| (choice, after)).or_else(|| {
        Some((question.choices.iter().find(|choice| choice.key == ENTER)?, line.trim()))
    })?;
    let row = |word: &str| {
        word.parse::<usize>().ok()?.checked_sub(1).filter(|row| *row < question.rows.len())
    };
    let mut answer = Answer { text: rest.to_owned(), ..Answer::key(choice.key) };
    if question.has_ticks() {
        let toggled = rest.split_whitespace().map(row).collect::<Option<Vec<_>>>()?;
        answer.rows = (0..question.rows.len())
            .filter(|at| (question.rows[*at].ticked == Some(true)) != toggled.contains(at))
            .collect();
    } else if !question.rows.is_empty() {
        let (number, text) = rest.split_once(' ').unwrap_or((rest, ""));
        (answer.rows, answer.text) = (vec![row(number)?], text.to_owned());
    }
    Some(answer)
}
