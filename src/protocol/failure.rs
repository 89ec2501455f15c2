//! What the user is told when something is wrong. Both types are stored in the log.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::choices::{Word, words};

/// A message in the user's language, with a stable code for programs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub code: String,
    pub message: String,
}

impl Notice {
    /// The code of the line that says which files shape the session. It is no warning.
    pub const LOADED: &str = "loaded";
    /// The turn has stopped at a cap on its steps, tokens or cost.
    pub const CAPPED: &str = "capped";
    /// The answer was cut at the model's output limit.
    pub const OUTPUT_CAP: &str = "output_cap";
    /// The model would not answer.
    pub const MODEL_REFUSED: &str = "model_refused";

    /// The codes of what went as the user asked, or merely answers them.
    const NEWS: &str = "loaded added_folders deleted effort exported forked imported indexed \
        language memory_candidate model_chosen model_switched network no_changes no_hooks no_jobs \
        no_memories no_servers no_session nothing_to_compact nothing_to_redo nothing_to_undo \
        remembered renamed restored rule_added runtime server setup shown status trust until";

    /// Whether it calls for the user's attention.
    pub fn is_warning(&self) -> bool {
        !crate::text::is_among(Self::NEWS, &self.code)
    }

    pub fn new(code: &str, message: String) -> Self {
        Self { code: code.to_owned(), message }
    }
}

/// Why something could not be done. The message names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    #[serde(rename = "code")]
    pub kind: FailureKind,
    pub message: String,
}

words! {
    /// What kind of thing went wrong. The word is the `code` that `exec --json` prints.
    FailureKind {
        /// The command line or a slash command is wrong.
        Usage = "usage",
        Settings = "settings",
        Io = "io",
        /// Whoever read our output has closed the pipe.
        ClosedPipe = "closed_pipe",
        Terminal = "terminal",
        /// The session's thread ended without a word.
        Crashed = "crashed",

        Store = "store",
        /// A later version of elpis wrote the database.
        StoreNewer = "store_newer",
        NoSession = "no_session",
        SessionInUse = "session_in_use",
        /// An undo could not put some files back.
        Restore = "restore",
        MemoryRefused = "memory_refused",
        Mcp = "mcp",
        /// What must stay in the request is larger than the model's window.
        DoesNotFit = "does_not_fit",
        /// The command of `--until` does not pass.
        CheckFailed = "check_failed",
        /// The answer does not fit the schema of `--output-schema`.
        BadAnswer = "bad_answer",
        /// A hook dropped the prompt, or ended the turn.
        Hook = "hook",
        /// The subagent that took a command's prompt gave no answer.
        Subagent = "subagent",

        /// The provider failed, and went on failing.
        Server = "server",
        Unreachable = "unreachable",
        Key = "key",
        Billing = "billing",
        NotFound = "not_found",
        Overflow = "overflow",
        BadCall = "bad_call",
        Refused = "refused",

        /// An external agent failed.
        Runtime = "runtime",
        NotInstalled = "not_installed",
        NotLoggedIn = "not_logged_in",

        /// A kind that a later version of elpis logged.
        #[default]
        #[serde(other)]
        Unknown = "unknown",
    }
}

/// A result whose error is ready to be shown to the user.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    /// The message without its full stop, for a sentence that brings its own.
    pub fn clause(&self) -> &str {
        self.message.trim_end_matches(['.', '。'])
    }

    pub fn new(kind: FailureKind, message: String) -> Self {
        Self { kind, message }
    }

    pub fn usage(message: String) -> Self {
        Self::new(FailureKind::Usage, message)
    }

    pub fn settings(message: String) -> Self {
        Self::new(FailureKind::Settings, message)
    }

    pub fn io(path: &Path, error: impl fmt::Display) -> Self {
        Self::new(FailureKind::Io, format!("{}: {error}", path.display()))
    }

    /// 2 where the user gave something wrong, and otherwise 1.
    pub fn exit_status(&self) -> u8 {
        if matches!(self.kind, FailureKind::Usage | FailureKind::Settings) { 2 } else { 1 }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
