//! The UI's state, and what the session's events do to it.

use std::time::{Duration, Instant};

use super::composer::Composer;
use super::dialog::Dialog;
use super::history::History;
use super::popup::Popup;
use super::search::Search;
use super::transcript::{Transcript, Viewport};
use crate::config::Layers;
use crate::protocol::{
    Answer, Command, Entry, Event, Failure, Outcome, Question, Result, SlashCommand, Status,
};
use crate::text::{self, t};

/// The user may have looked away by now, and is told when they are needed.
const LONG_WAIT: Duration = Duration::from_secs(15);
/// Nobody answers a dialog faster than this, so a key before it was meant for something else.
const REACTION: Duration = Duration::from_millis(200);
pub const TICK: Duration = Duration::from_millis(250);

/// What the loop is asked to do in the world.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Command),
    Quit(Option<Failure>),
    Edit { text: String, file_name: String },
    Suspend,
    Copy(String),
    Alert(String),
    Mouse(bool),
    Repaint,
}

/// A turn in progress.
pub struct Work {
    pub since: Instant,
    /// Tokens of the answer in flight, times four.
    pub streamed: u64,
    pub running_calls: usize,
    pub retry: Option<(String, Instant)>,
    pub activity: Option<String>,
}

pub struct App {
    pub effects: Vec<Effect>,
    pub status: Status,
    pub transcript: Transcript,
    pub viewport: Viewport,
    pub composer: Composer,
    pub history: History,
    pub popup: Popup,
    pub commands: Vec<SlashCommand>,
    pub dialog: Option<Dialog>,
    /// A letter that answers the dialog at this time, unless more typing shows it to be part of a word.
    pub held: Option<(crossterm::event::KeyEvent, Instant)>,
    /// The dialog's answer with the text as it was, which waits for the editor to close.
    pub editing: Option<Answer>,
    pub search: Option<Search>,
    pub work: Option<Work>,
    /// Shown in the status line until the next key.
    pub flash: Option<String>,
    pub shows_keys: bool,
    pub mouse: bool,
    /// The last key that went to the composer or was meant for it, and when.
    pub last_key: Option<(crossterm::event::KeyEvent, Instant)>,
    /// A page of history has been asked for; `true` if all the rest is wanted too.
    pub loading: Option<bool>,
    bell: bool,
}

impl App {
    pub fn new(layers: &Layers) -> Result<Self> {
        Ok(Self {
            effects: Vec::new(),
            status: Status::default(),
            transcript: Transcript::from_page(
                Default::default(),
                layers.switch("ELPIS_VERBOSE")?.unwrap_or(false),
            ),
            viewport: Viewport::default(),
            composer: Composer::default(),
            history: History::new(layers),
            popup: Popup::default(),
            commands: Vec::new(),
            dialog: None,
            held: None,
            editing: None,
            search: None,
            work: None,
            flash: None,
            shows_keys: false,
            mouse: layers.switch("ELPIS_MOUSE")?.unwrap_or(true),
            last_key: None,
            loading: None,
            bell: layers.switch("ELPIS_BELL")?.unwrap_or(true),
        })
    }

    pub fn send(&mut self, command: Command) {
        self.effects.push(Effect::Send(command));
    }

    pub fn event(&mut self, event: Event, now: Instant) {
        match event {
            Event::History(page) => {
                (self.transcript, self.viewport, self.loading) = (
                    Transcript::from_page(page, self.transcript.is_unfolded()),
                    Viewport::default(),
                    None,
                )
            }
            Event::Older(page) => {
                self.viewport.shift(self.transcript.prepend(page));
                if self.search.as_ref().is_some_and(|search| search.failed) {
                    self.find(None);
                }
                if self.loading.take() == Some(true) {
                    self.load_older(true);
                }
            }
            Event::Status(status) => self.status = status,
            Event::Commands(commands) => self.commands = commands,
            Event::Completions { query, paths } => self.popup.offer_files(&query, paths),
            Event::Started => {
                self.work = Some(Work {
                    since: now,
                    streamed: 0,
                    running_calls: 0,
                    retry: None,
                    activity: None,
                })
            }
            Event::Text(delta) => {
                self.count(&delta);
                self.transcript.text(&delta);
            }
            Event::Reasoning(delta) => {
                self.count(&delta);
                self.transcript.reasoning(&delta);
            }
            Event::Retry { message, millis } => {
                self.transcript.void_stream();
                self.work.iter_mut().for_each(|work| {
                    (work.streamed, work.retry) =
                        (0, Some((message.clone(), now + Duration::from_millis(millis))))
                });
            }
            Event::Logged(record) => self.logged(record.entry),
            Event::Progress { call, tail } => self.transcript.progress(&call, tail),
            Event::Activity(line) => self.work.iter_mut().for_each(|work| {
                work.activity = Some(line.clone()).filter(|line| !line.is_empty())
            }),
            Event::Ask(question) => self.ask(question, now),
            Event::Answered(id) => _ = self.dialog.take_if(|dialog| dialog.question.id == id),
            Event::Notice(notice) => self.transcript.notice(notice.message),
            Event::Error(failure) => self.transcript.error(failure.message),
            Event::Returned(text) => {
                let joint = if self.composer.text().is_empty() { "" } else { "\n" };
                self.set_draft(&format!("{}{joint}{text}", self.composer.expanded()));
            }
            Event::Finished(outcome) => {
                self.work = None;
                if outcome == Outcome::Interrupted {
                    self.flash = Some(t!("turn.interrupted"));
                }
                self.alert(t!("turn.ended"), now);
            }
            Event::Closed(failure) => self.effects.push(Effect::Quit(failure)),
        }
    }

    fn count(&mut self, delta: &str) {
        if let Some(work) = &mut self.work {
            work.streamed +=
                if delta.is_ascii() { delta.len() as u64 } else { 4 * text::tokens(delta) };
            work.retry = None;
        }
    }

    fn logged(&mut self, entry: Entry) {
        match (&mut self.work, &entry) {
            (Some(work), Entry::Assistant(reply)) => {
                (work.streamed, work.running_calls, work.retry) = (0, reply.calls.len(), None)
            }
            (Some(work), Entry::ToolResult(_)) => {
                work.running_calls = work.running_calls.saturating_sub(1)
            }
            _ => {}
        }
        self.transcript.add(entry);
    }

    fn ask(&mut self, question: Question, now: Instant) {
        self.alert(question.title.clone(), now);
        let after_typing = self.last_key.map_or(now, |(_, at)| at + self.typing_pause());
        let armed_at = if question.expected { now } else { after_typing.max(now + REACTION) };
        (self.dialog, self.search, self.held) = (Some(Dialog::new(question, armed_at)), None, None);
    }

    /// How long the keyboard must rest before a dialog may have it. In mid-sentence, people pause longer.
    pub fn typing_pause(&self) -> Duration {
        Duration::from_millis(if self.composer.text().is_empty() { 500 } else { 1500 })
    }

    fn alert(&mut self, message: String, now: Instant) {
        if self.bell && self.last_key.is_some_and(|(_, at)| now > at + LONG_WAIT) {
            self.effects.push(Effect::Alert(message));
        }
    }

    pub fn load_older(&mut self, all: bool) {
        if self.transcript.has_older && self.loading.replace(all).is_none() {
            self.send(Command::Older);
        }
    }

    pub fn edited(&mut self, outcome: Result<String, String>) {
        match (outcome, self.editing.take()) {
            // Leaving the editor without a change approves nothing.
            (Ok(text), Some(answer)) if text.trim_end() == answer.text.trim_end() => {}
            (Ok(text), Some(answer)) => self.answer(Answer { text, ..answer }),
            (Ok(text), None) => self.set_draft(text.trim_end_matches('\n')),
            (Err(message), _) => self.transcript.error(message),
        }
    }

    /// With no suggestions, which would be for other text or take the arrow keys away.
    pub fn set_draft(&mut self, text: &str) {
        self.composer.set(text);
        self.popup = Popup::dismissed(text);
    }

    pub fn answer(&mut self, answer: Answer) {
        if let Some(dialog) = self.dialog.take() {
            self.send(Command::Answer(dialog.question.id, answer));
        }
    }

    /// An unsent draft is one press of Up away in the next run.
    pub fn keep_draft(&mut self) {
        self.history.add(&self.composer.take());
    }

    /// When the screen changes by itself. Never, while nothing is going on.
    pub fn next_change(&self, drawn: Instant) -> Option<Instant> {
        match &self.dialog {
            Some(dialog) => self
                .held
                .map(|(_, until)| until)
                .or(Some(dialog.armed_at).filter(|armed| *armed > drawn)),
            None => self.work.as_ref().map(|_| drawn + TICK),
        }
    }
}
