//! Typing at a job's terminal, and waiting for its answer.

use std::io;
use std::time::Duration;

use tokio::time::sleep;

use super::command::Command;
use super::jobs::Job;
use crate::protocol::ToolResult;
use crate::services::Reach;
use crate::tools::context::Runner;

/// An unfinished line that stays for this long is taken to be a prompt.
const SETTLED: Duration = Duration::from_millis(150);

/// Returns at the job's next prompt, at its end, or after the command's timeout.
pub async fn type_into(runner: &Runner, id: usize, command: &Command) -> ToolResult {
    let job = match runner.jobs.find(id) {
        Ok(job) => job,
        Err(error) => return ToolResult::error(error),
    };
    if !job.is_running() {
        return ToolResult::error(format!("Not typed: {}.", job.condition()));
    }
    let Some(keyboard) = job.keyboard.borrow().clone() else {
        return ToolResult::error(format!("Job {id} takes no input. Start it with `tty`."));
    };
    // The input was approved for the sandbox of this moment.
    let is_narrowed = command.reach == Reach::ReadOnly && job.reach != Reach::ReadOnly;
    let has_more_network = job.reach == Reach::Network && command.reach != Reach::Network;
    if is_narrowed || has_more_network || job.reach == Reach::Anywhere {
        return ToolResult::error(format!("Not typed: job {id} runs outside the present sandbox."));
    }
    let mut left = command.line.as_bytes();
    let exchange = async {
        keyboard.write(&mut left).await?;
        until_prompt(&job).await;
        io::Result::Ok(())
    };
    tokio::select! {
        () = runner.context.cancel.cancelled() => {}
        () = sleep(command.timeout) => {}
        () = job.until_ended() => {}
        // What could not be written is told below.
        _ = exchange => {}
    }
    let mut result = job.report(runner.context.result_limit()).await;
    if !left.is_empty() {
        result.ok = false;
        result.remark(&format!("It did not take the last {} bytes of the input", left.len()));
    }
    result
}

async fn until_prompt(job: &Job) {
    loop {
        let before = job.output.tail();
        sleep(SETTLED).await;
        if !job.output.unfinished().is_empty() && job.output.tail() == before {
            return;
        }
    }
}
