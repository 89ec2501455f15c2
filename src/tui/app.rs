//! The UI's state, and the changes to it that keys and events share.

use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;

use super::composer::Composer;
use super::dialog::Dialog;
use super::history::History;
use super::popup::Popup;
use super::transcript::{Transcript, Viewport};
use crate::config::Layers;
use crate::protocol::{Answer, Command, Failure, Page, Result, SlashCommand, Status};

/// How often the spinner turns.
pub const TICK: Duration = Duration::from_millis(250);
const PAUSE_AFTER_KEY: Duration = Duration::from_millis(500);
const PAUSE_IN_SENTENCE: Duration = Duration::from_millis(1500);

/// Everything that the screen shows, and that decides what the next key does.
pub struct App {
    /// What the loop has yet to do.
    pub effects: Vec<Effect>,
    pub switches: Switches,
    pub status: Status,
    pub transcript: Transcript,
    pub viewport: Viewport,
    pub composer: Composer,
    pub history: History,
    pub popup: Popup,
    /// The session's slash commands.
    pub commands: Vec<SlashCommand>,
    pub dialog: Option<Dialog>,
    pub held_key: Option<HeldKey>,
    /// The dialog's answer with the text as it was, which waits for the editor to close.
    pub answer_in_editor: Option<Answer>,
    pub search: Option<Search>,
    pub work: Option<Work>,
    /// Shown in the status line until the next key.
    pub flash: Option<String>,
    pub shows_keys: bool,
    /// The last key that went to the composer or was meant for it.
    pub last_key: Option<KeyPress>,
    /// Set while a page of older history is on its way.
    pub loading: Option<Loading>,
}

/// What the loop is asked to do in the world.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Command),
    Quit(Option<Failure>),
    /// Open the user's editor, and pass what comes of it to `App::edited`.
    Edit {
        text: String,
        file_name: String,
    },
    Suspend,
    Copy(String),
    /// Look for a picture there, and pass what comes of it to `App::clipboard_read`.
    ReadClipboard,
    Alert(String),
    Mouse(bool),
    Repaint,
}

/// The user's settings for the UI.
#[derive(Default)]
pub struct Switches {
    /// Blocks start unfolded.
    pub verbose: bool,
    pub mouse: bool,
    pub bell: bool,
}

/// A key, and when it came.
pub struct KeyPress {
    pub key: KeyEvent,
    pub at: Instant,
}

/// A letter that answers the dialog, unless more typing shows it to be part of a word.
pub struct HeldKey {
    pub key: KeyEvent,
    pub until: Instant,
}

/// How much older history is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Loading {
    OnePage,
    Everything,
}

/// A search in progress, which takes the keys from the composer.
pub struct Search {
    pub scope: SearchScope,
    pub query: Composer,
    /// How many matching prompts have been passed over.
    pub skipped: usize,
    pub failed: bool,
}

/// What a search looks through.
#[derive(Clone, Copy, PartialEq)]
pub enum SearchScope {
    /// The prompts of the past.
    History,
    Transcript,
}

/// A turn in progress.
pub struct Work {
    pub since: Instant,
    /// The size of the answer in flight, in quarters of a token.
    pub quarter_tokens: u64,
    pub running_calls: usize,
    pub retry: Option<Retry>,
    /// How far a long command has got.
    pub activity: Option<String>,
}

/// Why a request failed, and when it is sent again.
pub struct Retry {
    pub message: String,
    pub at: Instant,
}

impl Switches {
    pub fn read(layers: &Layers) -> Result<Self> {
        Ok(Self {
            verbose: layers.switch("ELPIS_VERBOSE")?.unwrap_or(false),
            mouse: layers.switch("ELPIS_MOUSE")?.unwrap_or(true),
            bell: layers.switch("ELPIS_BELL")?.unwrap_or(true),
        })
    }
}

impl Work {
    pub fn new(since: Instant) -> Self {
        Self { since, quarter_tokens: 0, running_calls: 0, retry: None, activity: None }
    }

    pub fn streamed_tokens(&self) -> u64 {
        self.quarter_tokens / 4
    }
}

impl App {
    pub fn new(switches: Switches, history: History) -> Self {
        Self {
            effects: Vec::new(),
            transcript: Transcript::from_page(Page::default(), switches.verbose),
            switches,
            status: Status::default(),
            viewport: Viewport::default(),
            composer: Composer::default(),
            history,
            popup: Popup::default(),
            commands: Vec::new(),
            dialog: None,
            held_key: None,
            answer_in_editor: None,
            search: None,
            work: None,
            flash: None,
            shows_keys: false,
            last_key: None,
            loading: None,
        }
    }

    pub fn send(&mut self, command: Command) {
        self.effects.push(Effect::Send(command));
    }

    /// How long the keyboard must rest before a dialog may have it.
    pub fn typing_pause(&self) -> Duration {
        if self.composer.is_empty() { PAUSE_AFTER_KEY } else { PAUSE_IN_SENTENCE }
    }

    /// Asks for the next page of older history, unless one is on its way.
    pub fn load_older(&mut self, wanted: Loading) {
        if !self.transcript.has_older {
            return;
        }
        if self.loading.is_none() {
            self.send(Command::Older);
        }
        self.loading = Some(wanted);
    }

    /// Takes the text that the editor saved, or the message that says why there is none.
    pub fn edited(&mut self, outcome: Result<String, String>) {
        match (outcome, self.answer_in_editor.take()) {
            // Leaving the editor without a change approves nothing.
            (Ok(text), Some(answer)) if text.trim_end() == answer.text.trim_end() => {}
            (Ok(text), Some(answer)) => self.answer(Answer { text, ..answer }),
            (Ok(text), None) => self.set_draft(text.trim_end_matches('\n')),
            (Err(message), _) => self.transcript.error(message),
        }
    }

    /// Fills the composer. It offers no suggestions, which would take the arrow keys away.
    pub fn set_draft(&mut self, text: &str) {
        self.composer.set(text);
        self.popup = Popup::dismissed(text);
    }

    /// Empties the composer. The draft is one press of Up away, in the next run too.
    pub fn shelve_draft(&mut self) {
        self.history.add(&self.status.id, &self.composer.take());
    }

    pub fn answer(&mut self, answer: Answer) {
        if let Some(dialog) = self.dialog.take() {
            self.send(Command::Answer(dialog.question.id, answer));
        }
    }

    /// When the screen next changes by itself, which is never while nothing is going on.
    pub fn next_change(&self, drawn_at: Instant) -> Option<Instant> {
        match (&self.dialog, &self.held_key) {
            (Some(_), Some(held)) => Some(held.until),
            (Some(dialog), None) if !dialog.is_armed(drawn_at) => Some(dialog.armed_at),
            (None, _) if self.work.is_some() => Some(drawn_at + TICK),
            _ => None,
        }
    }
}
