//! What passes between a session and its front end while it is live: a `Command` goes in, and
//! `Event`s come out. None of it is stored.

use serde::Serialize;

use super::choices::{Approve, Mode};
use super::editor::{EditorStatus, Setting};
use super::entry::{Entry, Record};
use super::failure::{Failure, Notice};
use super::question::{Answer, Question};
use super::tool_result::ChildWork;
use crate::text::{self, t};

/// What a front end asks of its session.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// A prompt or a slash command. During a turn, a prompt steers the next step.
    Submit(Input),
    /// A prompt for after this turn.
    Queue(Input),
    /// Give back the input that waits.
    Withdraw,
    Interrupt,
    /// Answers the question with this id.
    Answer(u64, Answer),
    Mode(Mode),
    /// Go to the next mode, by way of accepting edits.
    CycleMode,
    /// Send the page of history before the oldest one sent.
    Older,
    Set(Setting),
    /// Send the files whose paths are most like this.
    Complete(String),
    Close,
}

/// What the user submitted, before it is taken as a prompt or a command.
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

/// What a session tells its front end.
#[derive(Clone, Debug, PartialEq)]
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
    /// The next piece of the model's answer.
    Text(String),
    Reasoning(String),
    /// The deltas of this step so far are void.
    Retry {
        message: String,
        millis: u64,
    },
    Logged(Box<Record>),
    /// The latest lines of a running call. For a command that the user ran, `call` is empty.
    Progress {
        call: String,
        tail: String,
    },
    /// The subagent of this call has logged an entry.
    Child {
        call: String,
        work: ChildWork,
        entry: Box<Entry>,
    },
    /// How far a long command has got.
    Activity(String),
    Ask(Question),
    /// The question with this id is no longer open.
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

/// A run of a session's entries, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    pub records: Vec<Record>,
    /// Whether there are older ones.
    pub more: bool,
}

/// A slash command, as a front end offers it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
}

/// The state of a session, as a status line shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Status {
    pub id: String,
    /// Empty until the first entry is stored.
    pub name: String,
    pub model: String,
    pub mode: Mode,
    pub approve: Approve,
    /// The workspace, with `~` for the user's home.
    pub folder: String,
    /// Or the commit, where HEAD is on no branch. Empty outside a repository.
    pub branch: String,
    /// What the mode and the approval level come to, in the user's words.
    pub asks: String,
    /// In the user's words.
    pub sandbox: String,
    /// The sandbox is on, and closed to the network.
    pub is_confined: bool,
    /// The jobs and subagents that are running, in the user's words. Empty if there are none.
    pub running: String,
    /// The size of the next request.
    pub tokens: u64,
    pub window: u64,
    /// How much of the last request came from the provider's cache.
    pub cached_percent: Option<u64>,
    /// What the session has cost, in the user's words. Empty before the first request.
    pub cost: String,
    /// Prompts that wait, each marked as for the next step or the next turn.
    pub waiting: Vec<String>,
    pub multi_mode: bool,
    pub language: String,
    #[serde(skip)]
    pub editor: Option<Box<EditorStatus>>,
}

impl Status {
    /// The folder's own name, and the branch.
    pub fn place(&self) -> String {
        let name = std::path::Path::new(&self.folder).file_name();
        let name = name.map_or(self.folder.as_str().into(), |name| name.to_string_lossy());
        if self.branch.is_empty() { name.into() } else { format!("{name} ({})", self.branch) }
    }

    /// How full the window is, with the tokens of an answer in flight.
    pub fn fullness(&self, streamed_tokens: u64) -> String {
        let percent = (self.tokens + streamed_tokens) * 100 / self.window.max(1);
        t!("status.fullness", percent = percent, window = text::count(self.window))
    }
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Finished,
    Failed(Failure),
    /// It reached a limit before it was done.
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

/// Tells the user how to come back to this session.
pub fn resume_hint(name: &str) -> String {
    let joint = if name.starts_with('-') { "=" } else { " " };
    let command = format!("elpis --session{joint}{}", text::shell_word(name));
    t!("session.resume_hint", command = command)
}
