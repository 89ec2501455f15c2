//! Starting a command: its shell, its variables, its input and its way to the network.

use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;

use tempfile::NamedTempFile;

use super::command::Command;
use super::pipe::Running;
use crate::process::{self, Program, Sandbox};
use crate::services::{Pass, Reach};
use crate::tools::context::Runner;

/// Nothing may wait for a person, or decorate its output for one.
const QUIET: [(&str, &str); 12] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // git goes on with the message that it has, and stops if it has none.
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PYTHONUNBUFFERED", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];

/// Also returns the file that holds a script, which must live for as long as the script runs.
pub async fn start(
    runner: &Runner,
    command: &Command,
    sandbox: Option<Sandbox>,
) -> io::Result<(Running, Option<NamedTempFile>)> {
    let mut env: Vec<(String, String)> =
        QUIET.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    if let Some(sandbox) = &sandbox {
        env.extend_from_slice(&sandbox.variables);
    }
    let pass = network_pass(runner, command, sandbox.as_ref()).await?;
    if let Some(pass) = &pass {
        env.extend(pass.proxy.variables());
    }
    env.extend_from_slice(&command.env);
    let (arguments, script) = invocation(command)?;
    let program = Program {
        arguments,
        folder: command.folder.clone(),
        env,
        sandbox,
        unset: runner.context.settings.secrets.variables(),
    };
    let (reader, writer) = io::pipe()?;
    let streams = [stdin_of(command)?, writer.try_clone()?.into(), writer.into()];
    let child = program.spawn(streams).await?;
    let journal = runner.context.journal.clone();
    let mut running = Running::new(child, reader, journal, command.masked.clone())?;
    running.pass = pass;
    Ok((running, script))
}

/// The program's arguments, and a script's own copy. The copy is what the user trusted, whatever
/// has happened to the original since.
fn invocation(command: &Command) -> io::Result<(Vec<String>, Option<NamedTempFile>)> {
    let shell = shell();
    let Some(source) = &command.script else {
        return Ok((vec![shell, "-c".to_owned(), command.line.clone()], None));
    };
    let mut copy = NamedTempFile::new()?;
    copy.write_all(source.as_bytes())?;
    let first_line = source.lines().next().unwrap_or_default();
    let interpreter = first_line.strip_prefix("#!").unwrap_or(&shell);
    let mut arguments: Vec<String> = interpreter.split_whitespace().map(str::to_owned).collect();
    arguments.push(copy.path().display().to_string());
    Ok((arguments, Some(copy)))
}

fn shell() -> String {
    for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
        let bash = folder.join("bash");
        if bash.is_absolute() && bash.is_file() {
            return bash.display().to_string();
        }
    }
    "/bin/sh".to_owned()
}

fn stdin_of(command: &Command) -> io::Result<OwnedFd> {
    let Some(text) = &command.stdin else { return process::null() };
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file.into())
}

/// `None` for a command that has the whole network, or none at all.
async fn network_pass(
    runner: &Runner,
    command: &Command,
    sandbox: Option<&Sandbox>,
) -> io::Result<Option<Pass>> {
    let services = &runner.services;
    if command.reach == Reach::Workspace
        && sandbox.is_some()
        && let Some(namespaces) = services.confiner.namespaces().await
    {
        return services.network.pass(namespaces, &command.line, runner.grants.clone()).map(Some);
    }
    Ok(None)
}
