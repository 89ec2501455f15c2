//! Starting a command: its shell, its variables, its input and its way to the network.

use std::io::{self, Seek, Write};

use tempfile::NamedTempFile;

use super::command::Command;
use super::ledger::Ledger;
use super::pipe::Running;
use super::users_shell::UsersShell;
use crate::services::{Pass, Reach};
use crate::sys::process::{self, Keyboard, Program, Stream, Tap, Terminal};
use crate::sys::programs::{self, PLAIN_SHELL};
use crate::sys::sandbox::Sandbox;
use crate::tools::context::Runner;

/// Nothing may wait for a person. Otherwise a command has the user's environment.
const QUIET: [(&str, &str); 9] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // git goes on with the message that it has, and stops if it has none.
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];

/// Also returns the file that holds a script, which must live for as long as the script runs.
pub async fn start(
    runner: &Runner,
    command: &Command,
    mut sandbox: Option<Sandbox>,
) -> io::Result<(Running, Option<NamedTempFile>)> {
    programs::check_shell()?;
    let mut env = Vec::new();
    // They come first, so that all of ours beat them. A command that only reads runs unasked, on
    // the strength of its words alone.
    if sandbox.is_some() && command.reach != Reach::ReadOnly {
        env.extend_from_slice(&runner.context.settings.imports.variables);
    }
    env.extend(QUIET.map(|(name, value)| (name.to_owned(), value.to_owned())));
    if command.tty {
        // What it prints is read as lines, so there is no screen to draw on.
        env.push(("TERM".to_owned(), "dumb".to_owned()));
    } else if command.background {
        // Or a server's first words would not come until it ends.
        env.push(("PYTHONUNBUFFERED".to_owned(), "1".to_owned()));
    }
    if let Some(sandbox) = &sandbox {
        env.extend_from_slice(&sandbox.variables);
    }
    let pass = network_pass(runner, command, sandbox.as_ref()).await?;
    if let Some(pass) = &pass
        && let Some(sandbox) = &mut sandbox
    {
        sandbox.proxy_port = Some(pass.proxy.port);
        env.extend(pass.proxy.variables());
    }
    env.extend_from_slice(&command.env);
    let shell = programs::bash().map_or(PLAIN_SHELL.to_owned(), |bash| bash.display().to_string());
    let users_shell = if command.is_users_own { UsersShell::find() } else { None };
    let is_bash = users_shell.as_ref().map_or(shell != PLAIN_SHELL, UsersShell::is_bash);
    let is_bash_line = command.script.is_none() && is_bash;
    let ledger = if is_bash_line { Ledger::open(&command.line)? } else { None };
    let line = ledger.as_ref().map_or(&command.line, |ledger| &ledger.argument);
    let (arguments, script) = match users_shell {
        Some(own) => (own.invocation(line), None),
        None => invocation(command, line, shell)?,
    };
    let program = Program {
        arguments,
        folder: command.folder.clone(),
        env,
        sandbox,
        unset: runner.context.settings.secrets.variables(),
        has_terminal: command.tty,
    };
    let Ends { output, keyboard, streams } = ends_of(command)?;
    let side_file = ledger.as_ref().map(|ledger| &ledger.side_file);
    let child = program.spawn_with(streams, side_file).await?;
    let journal = runner.context.journal.clone();
    let mut running = Running::new(child, output, journal, command.masked.clone());
    running.pass = pass;
    running.ledger = ledger;
    running.keyboard = keyboard;
    Ok((running, script))
}

/// The program's arguments, and a script's own copy. The copy is what the user trusted, whatever
/// has happened to the original since.
fn invocation(
    command: &Command,
    line: &str,
    shell: String,
) -> io::Result<(Vec<String>, Option<NamedTempFile>)> {
    let Some(source) = &command.script else {
        return Ok((vec![shell, "-c".to_owned(), line.to_owned()], None));
    };
    let mut copy = NamedTempFile::new()?;
    copy.write_all(source.as_bytes())?;
    let first_line = source.lines().next().unwrap_or_default();
    let mut arguments = match first_line.strip_prefix("#!") {
        Some(interpreter) => interpreter.split_whitespace().map(str::to_owned).collect(),
        None => vec![shell],
    };
    arguments.push(copy.path().display().to_string());
    Ok((arguments, Some(copy)))
}

/// Our ends of a command's output and input, and its own three streams.
struct Ends {
    output: Tap,
    keyboard: Option<Keyboard>,
    streams: [Stream; 3],
}

fn ends_of(command: &Command) -> io::Result<Ends> {
    if command.tty {
        let Terminal { output, keyboard, theirs } = Terminal::open()?;
        let streams = [theirs.try_clone()?, theirs.try_clone()?, theirs];
        return Ok(Ends { output, keyboard: Some(keyboard), streams });
    }
    let (output, theirs) = Tap::pipe()?;
    let streams = [stdin_of(command)?, theirs.try_clone()?, theirs];
    Ok(Ends { output, keyboard: None, streams })
}

fn stdin_of(command: &Command) -> io::Result<Stream> {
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
        && services.confiner.is_complete().await
    {
        let namespaces = services.confiner.namespaces().await;
        return services.network.pass(namespaces, &command.line, runner.grants.clone()).map(Some);
    }
    Ok(None)
}
