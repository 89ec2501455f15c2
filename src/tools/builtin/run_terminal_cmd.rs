//! `run_terminal_cmd`. Running it is in `commands`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::protocol::{SandboxKind, ToolKind};
use crate::services::vet_git;
use crate::text;
use crate::tools::commands::command::{Command, timeout_of};
use crate::tools::context::Context;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};

/// A call that runs a shell command.
#[derive(Deserialize, JsonSchema)]
pub struct RunTerminalCmd {
    command: String,
    cwd: Option<String>,
    /// Extra variables
    #[serde(default)]
    env: BTreeMap<String, Value>,
    stdin: Option<String>,
    /// Seconds
    #[schemars(with = "Option<u64>")]
    timeout: Option<f64>,
    /// Leave it running as a job, such as a server
    #[serde(default)]
    background: bool,
    /// A job with a terminal, to write to
    #[serde(default)]
    tty: bool,
    /// Why it must run outside the sandbox; the user decides
    #[schemars(with = "Option<String>")]
    escalate: Option<Value>,
}

impl Tool for RunTerminalCmd {
    const NAME: &str = "run_terminal_cmd";
    const DESCRIPTION: &str = "Run a command in a new bash. It is sandboxed: it \
        can write only to the workspace and temporary folders, and new hosts ask the user. Use the file \
        tools to read and edit.";
    const KIND: ToolKind = ToolKind::Run;
    const PRIORITY: Priority = Priority::Essential;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        if self.command.trim().is_empty() || self.command.contains('\0') {
            return Err("`command` is empty or holds a null character.".to_owned());
        }
        let mut command = Command::new(self.command, &context.settings);
        command.folder = context.resolve(self.cwd.as_deref().unwrap_or("."))?;
        if !command.folder.is_dir() {
            return Err(format!("The folder {} does not exist.", command.folder.display()));
        }
        for (name, value) in self.env {
            command.env.push((name, text::of_json(&value)));
        }
        command.stdin = self.stdin.filter(|text| !text.is_empty());
        if self.tty && command.stdin.is_some() {
            return Err("With `tty`, give the input with `job` instead of `stdin`.".to_owned());
        }
        command.tty = self.tty;
        command.background = self.background || self.tty;
        command.timeout = timeout_of(self.timeout).unwrap_or(command.timeout);
        // Some models take it for a flag.
        if let Some(reason) = self.escalate.as_ref().map(text::of_json)
            && !matches!(reason.trim(), "" | "false")
            && context.settings.sandbox != SandboxKind::Off
        {
            command.escalate = Some(reason);
        }
        let mut prepared = PreparedCall::run(command);
        vet_git(&mut prepared.access, &context.policy);
        Ok(prepared)
    }
}
