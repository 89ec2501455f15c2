//! Following a command to its end, for no longer than it may take.

use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};

use super::command::Command;
use super::launch::start;
use super::pipe::Running;
use super::typing::type_into;
use crate::protocol::{Call, Event, FailedPart, NotRun, Ran, ToolResult};
use crate::sys::process::Report;
use crate::sys::sandbox::Sandbox;
use crate::text;
use crate::tools::context::Runner;

/// How long a background job is watched, so that its first output or failure comes back at once.
const FIRST_LOOK: Duration = Duration::from_millis(500);
/// How long children that outlive the shell get to finish before they become a job.
const STRAGGLERS: Duration = Duration::from_millis(150);
const PROGRESS_EVERY: Duration = Duration::from_millis(150);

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

pub async fn execute(
    runner: &Runner,
    call: &Call,
    command: &Command,
    sandbox: Option<Sandbox>,
) -> ToolResult {
    if let Some(id) = command.typed_into {
        return type_into(runner, id, command).await;
    }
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
    result.failed_parts = running.failed_parts(&result.output);
    if let Some(pass) = &running.pass {
        pass.guard.explain(&mut result);
    }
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
    remarks.extend(result.failed_parts.iter().map(FailedPart::for_model));
    // What has not ended is told by its job.
    result.ran = Some(match result.exit {
        Some(status) => running.ran(command, status, &result.output),
        None => Ran::default(),
    });
    result.leaves_job = lives_on;
    if lives_on {
        let id = runner.jobs.adopt(command, running, result.exit);
        remarks.push(format!("still running in the background as job {id}"));
    }
    result.remark(&remarks.join("; "));
    result
}

/// Waits for the command, and meanwhile shows the user its latest lines.
async fn watch(runner: &Runner, call: &Call, command: &Command, running: &mut Running) -> Ending {
    let start = Instant::now();
    let allowed = if command.background { FIRST_LOOK } else { command.timeout };
    let time_is_up = async {
        match &running.pass {
            Some(pass) => pass.guard.count_down(allowed).await,
            None => sleep_until(start + allowed).await,
        }
    };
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
        () = time_is_up => {
            if command.background { Ending::StillRunning } else { Ending::TimedOut }
        }
        never = show_progress => never,
    }
}
