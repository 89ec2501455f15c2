//! Running an approved command: in its sandbox, watched for changes, and for no longer than it may.

use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;
use std::time::Duration;

use tempfile::NamedTempFile;
use tokio::time::{Instant, sleep_until, timeout};

use super::command::Command;
use super::pipe::Running;
use crate::process::{self, Program, Report, Sandbox};
use crate::protocol::{Call, Event, Mode, NotRun, Result, ToolResult};
use crate::services::{Attempt, Reach, ReadOnlyView};
use crate::sys::off_thread;
use crate::text::{self, t};
use crate::tools::context::Runner;
use crate::tools::output::Output;
use crate::undo::Watch;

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
/// How long a background job is watched, so that its first output or failure comes back at once.
const FIRST_LOOK: Duration = Duration::from_millis(500);
/// How long children that outlive the shell get to finish before they become a job.
const STRAGGLERS: Duration = Duration::from_millis(150);
const PROGRESS_EVERY: Duration = Duration::from_millis(150);

pub async fn run(runner: &Runner, call: &Call, mut command: Command) -> Result<Output> {
    let Runner { context, services, .. } = runner;
    if context.policy.read_only {
        command.reach = Reach::ReadOnly;
    }
    let sandbox = services.confiner.sandbox(command.reach, &context.policy).await;
    if command.reach == Reach::ReadOnly {
        return Ok(execute_read_only(runner, call, command, sandbox).await.into());
    }
    let journal = &context.journal;
    let watching = Watch::begin(&services.undo, journal, &command.line);
    let Some(changes) = context.cancel.run_until_cancelled(watching).await else {
        return Ok(ToolResult::interrupted().into());
    };
    // One that names a secret file has been approved for reading it.
    if context.policy.approve.reviews_commands() && !command.names_secret() {
        command.masked = services.undo.secret_values().await;
    }
    let confiner = &services.confiner;
    let audit = match &sandbox {
        Some(sandbox) => Some(confiner.audit_git(sandbox, &services.undo).await),
        None => None,
    };
    let mut result = execute(runner, call, &command, sandbox.clone()).await;
    result.unsandboxed = command.reach == Reach::Anywhere;

    let was_redirected = sandbox.is_some() && confiner.remove_git_redirection();
    let seen = changes.record().await;
    // Even if the changes could not be logged.
    let refused = match audit {
        Some(audit) => confiner.settle_git(audit, &services.undo).await,
        None => Vec::new(),
    };
    let seen = seen?;
    if let Some(sandbox) = &sandbox {
        explain_denial(runner, &command, sandbox, &mut result).await?;
    }
    seen.add_to(&mut result);
    if !refused.is_empty() {
        let names = text::some_of(&refused);
        result.remark(&format!(
            "The sandbox did not keep these git settings or hooks, since they could run programs \
             outside it: {names}. If they are needed, call again with `escalate`"
        ));
        journal.notice("git_settings", t!("sandbox.git_settings", names = names)).await?;
    }
    if was_redirected {
        journal.notice("git_redirection", t!("sandbox.git_redirection")).await?;
    }
    if context.policy.mode == Mode::Verify && !seen.changed.is_empty() {
        let paths = text::some_of(&seen.changed);
        result.remark(&format!("In verify mode nothing should change, but this changed: {paths}"));
        journal.notice("verify_changed", t!("mode.verify_changed", paths = paths)).await?;
    }
    Ok(Output { changes: Some(seen.changes), ..result.into() })
}

async fn execute_read_only(
    runner: &Runner,
    call: &Call,
    mut command: Command,
    mut sandbox: Option<Sandbox>,
) -> ToolResult {
    let policy = runner.context.policy.clone();
    let judged = command.clone();
    let looking = off_thread(move || ReadOnlyView::new(&judged.access(), &policy));
    let view = match runner.context.cancel.run_until_cancelled(looking).await {
        Some(Ok(view)) => view,
        Some(Err(error)) => {
            return ToolResult::error(format!("Cannot start the command: {error}."));
        }
        None => return ToolResult::interrupted(),
    };
    // A script tool runs from a temporary file, which the view does not hold.
    let script_folder = command.script.as_ref().map(|_| std::env::temp_dir());
    if let Some(sandbox) = &mut sandbox {
        view.narrow(sandbox);
        sandbox.readable.get_or_insert_default().extend(script_folder);
    }
    command.env.extend(view.variables());
    let mut result = execute(runner, call, &command, sandbox).await;
    if result.output.contains("Permission denied") {
        result.remark(
            "Secret files, denied paths and what is outside the workspace are withheld from \
             commands that only read. If you need such a file, ask for it with read_file",
        );
    }
    result
}

/// Tells the model and the user, if the sandbox was in the command's way.
async fn explain_denial(
    runner: &Runner,
    command: &Command,
    sandbox: &Sandbox,
    result: &mut ToolResult,
) -> Result<()> {
    let context = &runner.context;
    let attempt =
        Attempt { line: &command.line, folder: &command.folder, sandbox, policy: &context.policy };
    if let Some(denial) = attempt.denial(&result.output) {
        result.remark(&denial.for_model());
        context.journal.notice("sandbox_denial", denial.for_user()).await?;
    }
    Ok(())
}

/// Why we stopped watching a command.
enum Ending {
    Exited {
        status: i32,
        /// Children of the shell are still running.
        leftover: bool,
    },
    NotStarted(String),
    /// It is a background command, and has had its first look.
    StillRunning,
    TimedOut,
    Interrupted,
}

async fn execute(
    runner: &Runner,
    call: &Call,
    command: &Command,
    sandbox: Option<Sandbox>,
) -> ToolResult {
    let started = Instant::now();
    let not_started = |error| ToolResult::error(format!("Cannot start the command: {error}."));
    let (mut running, _script) = match start(runner, command, sandbox).await {
        Ok(launched) => launched,
        Err(error) => return not_started(error.to_string()),
    };
    let ending = watch(runner, call, command, &mut running).await;
    let lives_on = match ending {
        Ending::Exited { leftover, .. } => {
            leftover && timeout(STRAGGLERS, running.child.wait_all()).await.is_err()
        }
        Ending::NotStarted(error) => return not_started(error),
        Ending::StillRunning => true,
        Ending::TimedOut | Ending::Interrupted => {
            running.child.stop().await;
            false
        }
    };
    let mut result = running.output.take(runner.context.result_limit()).await;
    // The user may have changed the command that the call has.
    result.target = text::one_line(&command.line, 200);
    result.millis = Some(started.elapsed().as_millis() as u64);
    let mut remarks = Vec::new();
    match ending {
        Ending::Exited { status, .. } => {
            result.exit = Some(status);
            result.ok = status == 0;
            remarks.push(format!("exit {status}"));
        }
        Ending::TimedOut => {
            result.exit = Some(124);
            result.ok = false;
            remarks.push(format!(
                "timed out after {} s and was stopped. \
                 Give a longer `timeout`, or use `background`",
                command.timeout.as_secs_f64()
            ));
        }
        Ending::Interrupted => {
            result.not_run = Some(NotRun::Interrupted);
            result.ok = false;
            remarks.push("interrupted by the user".to_owned());
        }
        Ending::NotStarted(_) | Ending::StillRunning => {}
    }
    if lives_on {
        let id = runner.jobs.adopt(&command.line, running, result.exit);
        remarks.push(format!("still running in the background as job {id}"));
    }
    result.remark(&remarks.join("; "));
    result
}

/// Also returns the file that holds a script, which must live for as long as the script runs.
async fn start(
    runner: &Runner,
    command: &Command,
    sandbox: Option<Sandbox>,
) -> io::Result<(Running, Option<NamedTempFile>)> {
    let mut env: Vec<(String, String)> =
        QUIET.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    if let Some(sandbox) = &sandbox {
        env.extend_from_slice(&sandbox.variables);
    }
    env.extend_from_slice(&command.env);
    let (arguments, script) = invocation(command)?;
    let program = Program {
        arguments,
        folder: command.folder.clone(),
        env,
        sandbox,
        unset: runner.context.settings.secrets.variables.clone(),
    };
    let (reader, writer) = io::pipe()?;
    let streams = [stdin_of(command)?, writer.try_clone()?.into(), writer.into()];
    let child = program.spawn(streams).await?;
    Ok((
        Running::new(child, reader, runner.context.journal.clone(), command.masked.clone())?,
        script,
    ))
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

/// Waits for the command, and meanwhile shows the user its latest lines.
async fn watch(runner: &Runner, call: &Call, command: &Command, running: &mut Running) -> Ending {
    let start = Instant::now();
    let deadline = start + if command.background { FIRST_LOOK } else { command.timeout };
    let output = &running.output;
    let show_progress = async {
        let mut last_shown = start;
        loop {
            sleep_until(last_shown + PROGRESS_EVERY).await;
            output.grown.notified().await;
            runner.services.ui.send(Event::Progress { call: call.id.clone(), tail: output.tail() });
            last_shown = Instant::now();
        }
    };
    tokio::select! {
        biased;
        () = runner.context.cancel.cancelled() => Ending::Interrupted,
        report = running.child.report() => match report {
            Report::Exited { status, leftover } => Ending::Exited { status, leftover },
            Report::NotStarted(error) => Ending::NotStarted(error),
            Report::Holding(_) => Ending::StillRunning,
        },
        () = sleep_until(deadline) => {
            if command.background { Ending::StillRunning } else { Ending::TimedOut }
        }
        never = show_progress => never,
    }
}
