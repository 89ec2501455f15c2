//! A command that has not started yet.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::{Secrets, Settings};
use crate::policy::{Access, Script, is_secret};
use crate::services::Reach;
use crate::workspace::resolve_word;

const LONGEST_TIMEOUT_SECONDS: f64 = 86_400.0;

/// A command line, and how it is to run.
#[derive(Clone)]
pub struct Command {
    pub line: String,
    pub folder: PathBuf,
    pub env: Vec<(String, String)>,
    pub stdin: Option<String>,
    pub background: bool,
    /// It gets a terminal, at which `job` can type.
    pub tty: bool,
    /// The job at whose terminal `line` is typed. It is judged as a command, since a shell may read it.
    pub typed_into: Option<usize>,
    /// Why the model wants it to run outside the sandbox.
    pub escalate: Option<String>,
    /// The user typed it, so it runs in their shell.
    pub is_users_own: bool,
    pub reach: Reach,
    pub timeout: Duration,
    /// The source of a script tool, which `line` only names.
    pub script: Option<String>,
    /// The values to hide in what it prints.
    pub masked: Secrets,
}

impl Command {
    /// A command in the workspace, with the usual sandbox and timeout.
    pub fn new(line: String, settings: &Settings) -> Self {
        Self {
            line,
            folder: settings.workspace.clone(),
            env: Vec::new(),
            stdin: None,
            background: false,
            tty: false,
            typed_into: None,
            escalate: None,
            is_users_own: false,
            reach: Reach::Workspace,
            timeout: settings.command_timeout,
            script: None,
            masked: Secrets::default(),
        }
    }

    pub(super) fn names_secret(&self) -> bool {
        self.access().paths.iter().any(|(_, path)| is_secret(path))
    }

    pub fn access(&self) -> Access {
        let mut script = Script::parse(&self.line, &self.env);
        // What is typed next could make any command of an unfinished line.
        script.unclear |= self.typed_into.is_some() && !self.line.ends_with('\n');
        let mut access = Access::running(script, &self.folder, resolve_word, Path::exists);
        access.escalates = self.escalate.is_some();
        access.background = self.background || self.typed_into.is_some();
        access
    }
}

/// The timeout that a call gives, if it gives one that makes sense.
pub fn timeout_of(seconds: Option<f64>) -> Option<Duration> {
    let seconds = seconds.filter(|seconds| *seconds > 0.0)?;
    Some(Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT_SECONDS)))
}
