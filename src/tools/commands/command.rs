//! A command that has not started yet.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::{Secrets, Settings};
use crate::policy::{Access, Script, is_secret};
use crate::services::Reach;
use crate::workspace::resolve_word;

/// A command line, and how it is to run.
#[derive(Clone)]
pub struct Command {
    pub line: String,
    pub folder: PathBuf,
    pub env: Vec<(String, String)>,
    pub stdin: Option<String>,
    pub background: bool,
    /// Why the model wants it to run outside the sandbox.
    pub escalate: Option<String>,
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
            escalate: None,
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
        let script = Script::parse(&self.line, &self.env);
        let mut access = Access::running(script, &self.folder, resolve_word, Path::exists);
        access.escalates = self.escalate.is_some();
        access.background = self.background;
        access
    }
}
