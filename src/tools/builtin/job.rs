//! `job`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

use crate::policy::Access;
use crate::protocol::{Result, ToolKind, ToolResult};
use crate::services::vet_git;
use crate::text;
use crate::tools::commands::command::{Command, timeout_of};
use crate::tools::context::{Context, Runner};
use crate::tools::output::Output;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::Tool;
use crate::undo::Watch;

/// How long `write` waits for a job that shows no prompt.
const ANSWER_PATIENCE: Duration = Duration::from_secs(3);

/// A call that reads a background job's new output, after waiting, typing or stopping it.
#[derive(Deserialize, JsonSchema)]
pub struct Job {
    id: usize,
    /// read, wait (for its end), write or stop
    #[schemars(with = "String")]
    action: JobAction,
    /// To type; end lines with \n
    input: Option<String>,
    /// Seconds
    #[schemars(with = "Option<u64>")]
    timeout: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum JobAction {
    Read,
    Wait,
    Write,
    Stop,
}

impl Tool for Job {
    const NAME: &str = "job";
    const DESCRIPTION: &str = "Get a background job's new output.";
    const KIND: ToolKind = ToolKind::Job;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let input = self.input.clone().filter(|text| !text.is_empty());
        match (&self.action, input) {
            (JobAction::Write, Some(input)) => {
                let mut command = Command::new(input, &context.settings);
                command.typed_into = Some(self.id);
                command.timeout = timeout_of(self.timeout).unwrap_or(ANSWER_PATIENCE);
                let mut prepared = PreparedCall::run(command);
                vet_git(&mut prepared.access, &context.policy);
                Ok(prepared)
            }
            (JobAction::Write, None) => Err("`write` needs `input`.".to_owned()),
            (_, Some(_)) => Err("`input` goes with the action `write`.".to_owned()),
            (_, None) => {
                Ok(PreparedCall::task(Access::default(), async move |runner: Runner, _| {
                    self.attend(&runner).await
                }))
            }
        }
    }
}

impl Job {
    async fn attend(self, runner: &Runner) -> Result<Output> {
        let context = &runner.context;
        let job = match runner.jobs.find(self.id) {
            Ok(job) => job,
            Err(error) => return Ok(ToolResult::error(error).into()),
        };
        let mut seen = None;
        match self.action {
            JobAction::Read | JobAction::Write => {}
            JobAction::Wait => {
                let patience = timeout_of(self.timeout).unwrap_or(context.settings.command_timeout);
                let watch =
                    Watch::begin(&runner.services.undo, &context.journal, &job.command).await;
                context.cancel.run_until_cancelled(timeout(patience, job.until_ended())).await;
                seen = Some(watch.record().await?);
            }
            JobAction::Stop => job.stop().await,
        }
        let mut result = job.report(context.result_limit()).await;
        if let Some(seen) = &seen {
            seen.add_to(&mut result);
            if !seen.changed.is_empty() {
                result.remark(&format!("changed: {}", text::some_of(&seen.changed)));
            }
        }
        Ok(Output { changes: seen.map(|seen| seen.changes), ..result.into() })
    }
}
