//! `job`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::policy::Access;
use crate::protocol::{ToolKind, ToolResult};
use crate::tools::context::{Context, Runner};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::Tool;

/// A call that reads a background job's new output, or stops the job.
#[derive(Deserialize, JsonSchema)]
pub struct Job {
    id: usize,
    /// read or stop
    #[schemars(with = "String")]
    action: JobAction,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum JobAction {
    Read,
    Stop,
}

impl Tool for Job {
    const NAME: &str = "job";
    const DESCRIPTION: &str = "Read a background job's new output, or stop it.";
    const KIND: ToolKind = ToolKind::Job;

    fn prepare(self, _: &mut Context) -> OrError<PreparedCall> {
        Ok(PreparedCall::task(Access::default(), async move |runner: Runner, _| {
            Ok(self.attend(&runner).await.into())
        }))
    }
}

impl Job {
    async fn attend(self, runner: &Runner) -> ToolResult {
        let id = self.id;
        let Some(job) = runner.jobs.find(id) else {
            return ToolResult::error(format!("There is no job {id}. Jobs end when elpis does."));
        };
        match self.action {
            JobAction::Read => {}
            JobAction::Stop => job.stop().await,
        }
        let mut result = job.output.take(runner.context.result_limit()).await;
        job.explain(&mut result);
        result.remark(&job.condition());
        result
    }
}
