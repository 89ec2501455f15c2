//! What passes between a session and its front end while it is live.

use serde::Serialize;

use super::{Answer, Approve, Failure, Notice, Question, Record};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// A prompt or a slash command. During a turn, a prompt steers the next step.
    Submit(Input),
    /// A prompt for after this turn.
    Queue(Input),
    /// Give back the input that waits.
    Withdraw,
    Interrupt,
    Answer(u64, Answer),
    Mode(super::Mode),
    /// Send the page of history before the oldest one sent.
    Older,
    /// Send the files whose paths are most like this.
    Complete(String),
    Close,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    pub text: String,
    /// Texts that come with the prompt, each under a name.
    pub attached: Vec<(String, String)>,
    /// In Base64.
    pub images: Vec<String>,
}

impl From<String> for Input {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub enum Event {
    /// The transcript starts over, with these latest entries.
    History(Page),
    Older(Page),
    Status(Status),
    Commands(Vec<SlashCommand>),
    Completions {
        query: String,
        paths: Vec<String>,
    },
    /// A prompt or a command is being worked on.
    Started,
    Text(String),
    Reasoning(String),
    /// The deltas of this step so far are void.
    Retry {
        message: String,
        millis: u64,
    },
    Logged(Box<Record>),
    /// The latest lines of a running call.
    Progress {
        call: String,
        tail: String,
    },
    /// How far a long command has got.
    Activity(String),
    Ask(Question),
    Answered(u64),
    /// Worth saying, not worth keeping.
    Notice(Notice),
    Error(Failure),
    /// Input that was not taken goes back to the composer.
    Returned(String),
    Finished(Outcome),
    /// The session is over, for this reason if the user did not end it.
    Closed(Option<Failure>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Page {
    pub records: Vec<Record>,
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Status {
    pub id: String,
    /// Empty until the first entry is stored.
    pub name: String,
    pub model: String,
    pub mode: super::Mode,
    pub approve: Approve,
    /// In the user's words.
    pub sandbox: String,
    /// The size of the next request.
    pub tokens: u64,
    pub window: u64,
    /// How much of the last request came from the provider's cache.
    pub cached_percent: Option<u64>,
    /// Prompts that wait, each marked as for the next step or the next turn.
    pub waiting: Vec<String>,
    pub multi_mode: bool,
    pub language: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "status", content = "failure", rename_all = "snake_case")]
pub enum Outcome {
    Finished,
    Failed(Failure),
    Capped,
    Interrupted,
}

impl Outcome {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Failed(_) => "failed",
            Self::Capped => "capped",
            Self::Interrupted => "interrupted",
        }
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Finished => 0,
            Self::Failed(failure) => failure.exit_status(),
            Self::Capped => 3,
            Self::Interrupted => 130,
        }
    }
}

/// Whether this input asks to leave.
pub fn is_farewell(input: &str) -> bool {
    matches!(input.trim().to_lowercase().as_str(), "exit" | "quit" | "/exit" | "/quit")
}

pub fn resume_hint(name: &str) -> String {
    let joint = if name.starts_with('-') { "=" } else { " " };
    crate::text::t!(
        "session.resume_hint",
        command = format!("elpis --session{joint}{}", crate::text::shell_word(name))
    )
}
