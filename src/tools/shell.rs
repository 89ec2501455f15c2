//! `run_terminal_cmd`.

use std::collections::BTreeMap;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use super::confine::{Reach, looks_denied};
use super::jobs::Running;
use super::{Action, Plan, Prepared, Toolbox};
use crate::policy::{Act, Script};
use crate::process::{Program, Report};
use crate::protocol::{Call, Event, Mode, NotRun, Result, ToolResult};
use crate::text::{self, t};
use crate::workspace::resolve_word;

/// Nothing may wait for a person, or decorate its output for one.
const QUIET: [(&str, &str); 12] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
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
const PROGRESS: Duration = Duration::from_millis(150);

#[derive(Deserialize)]
pub struct RunCommand {
    command: String,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, Value>,
    stdin: Option<String>,
    timeout: Option<f64>,
    #[serde(default)]
    background: bool,
    escalate: Option<Value>,
}

#[derive(Clone)]
pub struct Run {
    pub command: String,
    pub folder: PathBuf,
    pub env: Vec<(String, String)>,
    pub stdin: Option<String>,
    pub background: bool,
    /// Why the model wants it to run outside the sandbox.
    pub escalate: Option<String>,
    pub reach: Reach,
    timeout: Duration,
    /// The source of a defined tool, which `command` only names.
    pub script: Option<String>,
}

impl Run {
    pub fn act(&self) -> Act {
        Act {
            escalates: self.escalate.is_some(),
            ..Act::running(
                Script::parse(&self.command, &self.env),
                &self.folder,
                resolve_word,
                Path::exists,
            )
        }
    }
}

pub fn prepare(toolbox: &Toolbox, given: RunCommand) -> Prepared<Plan> {
    if given.command.trim().is_empty() || given.command.contains('\0') {
        return Err("`command` is empty or holds a null character.".to_owned());
    }
    let folder = toolbox.resolve(given.cwd.as_deref().unwrap_or("."))?;
    if !folder.is_dir() {
        return Err(format!("The folder {} does not exist.", folder.display()));
    }
    let asked = given
        .timeout
        .filter(|seconds| *seconds > 0.0)
        .map(|seconds| Duration::from_secs_f64(seconds.min(86_400.0)));
    let run = Run {
        command: given.command,
        folder,
        env: given.env.into_iter().map(|(name, value)| (name, text::of_json(&value))).collect(),
        stdin: given.stdin.filter(|text| !text.is_empty()),
        background: given.background,
        escalate: given.escalate.as_ref().map(text::of_json).filter(|reason| {
            !matches!(reason.trim(), "" | "false")
                && toolbox.settings.borrow().sandbox != crate::protocol::SandboxKind::Off
        }),
        reach: Reach::Usual,
        script: None,
        timeout: asked.unwrap_or(toolbox.settings.borrow().command_timeout),
    };
    Ok(Plan::new(run.act(), Action::Run(run)))
}

pub fn prepare_script(toolbox: &Toolbox, name: String, source: String, input: String) -> Plan {
    let run = Run {
        command: name,
        folder: toolbox.workspace.root.clone(),
        env: Vec::new(),
        stdin: Some(input),
        background: false,
        escalate: None,
        reach: Reach::Usual,
        timeout: toolbox.settings.borrow().command_timeout,
        script: Some(source),
    };
    Plan::new(run.act(), Action::Run(run))
}

/// The program's arguments, and the file that holds a script for as long as it runs. The copy is
/// what the user trusted, whatever has happened to the original since.
fn invocation(run: &Run) -> io::Result<(Vec<String>, Option<tempfile::NamedTempFile>)> {
    let bash = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join("bash"))
        .find(|path| path.is_absolute() && path.is_file());
    let shell = bash.map_or("/bin/sh".to_owned(), |path| path.display().to_string());
    let Some(source) = &run.script else {
        return Ok((vec![shell, "-c".to_owned(), run.command.clone()], None));
    };
    let mut copy = tempfile::NamedTempFile::new()?;
    copy.write_all(source.as_bytes())?;
    let interpreter =
        source.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or(&shell);
    let arguments = interpreter
        .split_whitespace()
        .map(str::to_owned)
        .chain([copy.path().display().to_string()]);
    Ok((arguments.collect(), Some(copy)))
}

async fn start(
    toolbox: &Toolbox,
    run: &Run,
    arguments: Vec<String>,
    sandbox: Option<crate::process::Sandbox>,
) -> io::Result<Running> {
    let for_sandbox =
        if sandbox.is_some() { toolbox.confiner.variables(run.reach)? } else { Vec::new() };
    let program = Program {
        arguments,
        folder: run.folder.clone(),
        env: QUIET
            .iter()
            .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
            .chain(for_sandbox)
            .chain(run.env.clone())
            .collect(),
        sandbox,
        unset: toolbox.settings.borrow().secrets.variables.clone(),
    };
    let stdin = match &run.stdin {
        Some(text) => {
            let mut file = tempfile::tempfile()?;
            file.write_all(text.as_bytes())?;
            file.rewind()?;
            file.into()
        }
        None => crate::process::null()?,
    };
    let (reader, writer) = io::pipe()?;
    let child = program.spawn([stdin, writer.try_clone()?.into(), writer.into()]).await?;
    Running::new(child, reader, toolbox.journal.clone())
}

enum Ending {
    Reported(Report),
    Late,
    Interrupted,
}

pub async fn run(toolbox: &Toolbox, call: &Call, mut run: Run) -> Result<ToolResult> {
    if toolbox.read_only.get() {
        run.reach = Reach::Look;
    }
    let (journal, policy) = (&toolbox.journal, toolbox.policy.borrow().clone());
    let sandbox = toolbox.confiner.sandbox(run.reach, &policy).await;
    if run.reach == Reach::Look {
        return Ok(execute(toolbox, call, &run, sandbox).await);
    }
    if !toolbox.watch.begin(journal).await {
        return Ok(ToolResult::not_run(NotRun::Interrupted, "Not run: the user interrupted."));
    }
    let sandboxed = sandbox.is_some();
    let mut result = execute(toolbox, call, &run, sandbox).await;
    result.unsandboxed = run.reach == Reach::Anywhere;
    let changes = toolbox.watch.end(journal).await?;
    result.changed =
        changes.files.iter().take(20).map(|change| change.path.display().to_string()).collect();
    if sandboxed && !result.ok && looks_denied(&result.output) {
        result.remark("The sandbox may have caused this: it allows writes only to the workspace and temporary folders, and no network. If that is needed, call again with `escalate`");
        journal.notice("sandbox_denial", t!("sandbox.denial"))?;
    }
    if sandboxed && toolbox.confiner.remove_git_redirection() {
        journal.notice("git_redirection", t!("sandbox.git_redirection"))?;
    }
    if policy.mode == Mode::Verify && !changes.files.is_empty() {
        let paths = text::some_of(changes.files.iter().map(|change| change.path.to_string_lossy()));
        result.remark(&format!("In verify mode nothing should change, but this changed: {paths}"));
        journal.notice("verify_changed", t!("mode.verify_changed", paths = paths))?;
    }
    Ok(result)
}

async fn execute(
    toolbox: &Toolbox,
    call: &Call,
    run: &Run,
    sandbox: Option<crate::process::Sandbox>,
) -> ToolResult {
    let started = Instant::now();
    let launch = async {
        let (arguments, script) = invocation(run)?;
        io::Result::Ok((start(toolbox, run, arguments, sandbox).await?, script))
    };
    let (mut running, _script) = match launch.await {
        Ok(launched) => launched,
        Err(error) => return ToolResult::error(format!("Cannot start the command: {error}.")),
    };
    let ending =
        watch(toolbox, call, &mut running, if run.background { FIRST_LOOK } else { run.timeout })
            .await;
    let lives_on = match ending {
        Ending::Reported(Report::Exited { leftover: true, .. }) => {
            tokio::time::timeout(STRAGGLERS, running.child.gone()).await.is_err()
        }
        Ending::Late if run.background => true,
        Ending::Reported(_) => false,
        Ending::Late | Ending::Interrupted => {
            running.child.stop().await;
            false
        }
    };
    let mut result = running.output.take(toolbox.limit());
    // The user may have changed the command that the call has.
    result.target = text::one_line(&run.command, 200);
    result.millis = Some(started.elapsed().as_millis() as u64);
    let mut remarks = Vec::new();
    match ending {
        Ending::Reported(Report::Exited { status, .. }) => {
            (result.exit, result.ok) = (Some(status), status == 0);
            remarks.push(format!("exit {status}"));
        }
        Ending::Reported(Report::NotStarted(error)) => {
            return ToolResult::error(format!("Cannot start the command: {error}."));
        }
        Ending::Reported(Report::Holding(_)) => {}
        Ending::Late if run.background => {}
        Ending::Late => {
            (result.exit, result.ok) = (Some(124), false);
            remarks.push(format!("timed out after {} s and was stopped. Give a longer `timeout`, or use `background`", run.timeout.as_secs_f64()));
        }
        Ending::Interrupted => {
            (result.not_run, result.ok) = (Some(NotRun::Interrupted), false);
            remarks.push("interrupted by the user".to_owned());
        }
    }
    if lives_on {
        let id = toolbox.jobs.adopt(&run.command, running, result.exit);
        remarks.push(format!("still running in the background as job {id}"));
    }
    result.remark(&remarks.join("; "));
    result
}

async fn watch(
    toolbox: &Toolbox,
    call: &Call,
    running: &mut Running,
    patience: Duration,
) -> Ending {
    let (desk, start) = (&toolbox.journal.desk, tokio::time::Instant::now());
    let (cancel, mut next_progress, mut fresh) = (desk.cancel(), start + PROGRESS, false);
    loop {
        tokio::select! {
            biased;
            () = cancel.cancelled() => return Ending::Interrupted,
            report = running.child.report() => return Ending::Reported(report),
            () = tokio::time::sleep_until(start + patience) => return Ending::Late,
            () = tokio::time::sleep_until(next_progress), if fresh => {
                let tail = toolbox.settings.borrow().secrets.hide(&running.output.tail()).into_owned();
                desk.send(Event::Progress { call: call.id.clone(), tail });
                (next_progress, fresh) = (tokio::time::Instant::now() + PROGRESS, false);
            }
            () = running.output.read_some() => fresh = true,
        }
    }
}
