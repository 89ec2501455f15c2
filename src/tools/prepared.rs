//! A call that is ready to be judged and shown, and has not yet done anything.

use std::path::PathBuf;

use futures_util::future::{FutureExt, LocalBoxFuture};

use super::commands::command::Command;
use super::context::{Context, Runner};
use super::edits::edit::Edit;
use super::output::Output;
use crate::policy::Access;
use crate::protocol::{Call, Detail, Result};

/// A value, or the text that tells the model how to mend its call.
pub type OrError<T> = std::result::Result<T, String>;

/// What a call would touch, and what it would do.
pub struct PreparedCall {
    /// What the policy judges.
    pub access: Access,
    pub(super) action: Action,
    /// What the model is told beside the result, such as that the user changed the call.
    pub(super) remark: Option<String>,
    /// The remark that names the arguments which had no effect.
    pub(super) ignored: Option<String>,
    /// Runs on a worker thread once the action has succeeded.
    pub(super) after_success: Option<FollowUp>,
}

/// What running a call consists of.
pub enum Action {
    /// The result is known already, and may be shown once the access is allowed.
    Answer(Box<Output>),
    /// Runs on a worker thread, beside the other reads of its step.
    Read(Reader),
    Write(Vec<Edit>),
    Run(Box<Command>),
    /// Anything else, which runs on the session's thread and so must not block.
    Task(Task),
    /// Lets an external agent do what these details show.
    Permit(Vec<Detail>),
}

type Reader = Box<dyn FnOnce(&Context) -> OrError<Output> + Send>;
type Task = Box<dyn FnOnce(Runner, Call) -> LocalBoxFuture<'static, Result<Output>> + Send>;
type FollowUp = Box<dyn FnOnce(&Context) -> Result<()> + Send>;

impl PreparedCall {
    pub fn new(access: Access, action: Action) -> Self {
        Self { access, action, remark: None, ignored: None, after_success: None }
    }

    /// A call that touches nothing, and whose result is this.
    pub fn answer(output: impl Into<Output>) -> Self {
        Self::new(Access::default(), Action::Answer(Box::new(output.into())))
    }

    /// A call that reads at or under this path.
    pub(super) fn read(
        path: PathBuf,
        work: impl FnOnce(&Context) -> OrError<Output> + Send + 'static,
    ) -> Self {
        Self::new(Access::reading(path), Action::Read(Box::new(work)))
    }

    pub(super) fn run(command: Command) -> Self {
        Self::new(command.access(), Action::Run(Box::new(command)))
    }

    pub(super) fn task(
        access: Access,
        work: impl AsyncFnOnce(Runner, Call) -> Result<Output> + Send + 'static,
    ) -> Self {
        let task = move |runner, call| async move { work(runner, call).await }.boxed_local();
        Self::new(access, Action::Task(Box::new(task)))
    }
}
