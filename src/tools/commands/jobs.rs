//! Commands that go on in the background.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::command::Command;
use super::pipe::{OutputPipe, Running};
use crate::protocol::{FailedPart, Ran, ToolResult};
use crate::services::{Guard, Pass, Reach};
use crate::sys::process::{Child, Keyboard, Report};
use crate::text;

/// One background command, which may have ended.
pub struct Job {
    /// Counts from 1.
    pub id: usize,
    pub command: String,
    pub output: Rc<OutputPipe>,
    pub(super) reach: Reach,
    /// The way into its terminal, while it has one.
    pub(super) keyboard: RefCell<Option<Rc<Keyboard>>>,
    guard: Option<Rc<Guard>>,
    failed_parts: RefCell<Vec<FailedPart>>,
    /// What ran, from its end until that has been reported.
    ran: RefCell<Option<Ran>>,
    /// The model knows that it has ended.
    is_told: Cell<bool>,
    exit: Cell<Option<i32>>,
    stop: CancellationToken,
    ended: CancellationToken,
}

impl Job {
    pub fn is_running(&self) -> bool {
        !self.ended.is_cancelled()
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }

    pub async fn until_ended(&self) {
        self.ended.cancelled().await;
    }

    /// Its new output in at most `limit` bytes, and how it stands.
    pub async fn report(&self, limit: usize) -> ToolResult {
        // Looked at first, so that one which is said to have ended has no output left.
        let condition = self.condition();
        let is_running = self.is_running();
        self.is_told.set(!is_running);
        let ran = self.ran.take();
        let mut result = self.output.take(limit).await;
        result.leaves_job = is_running;
        if ran.is_some() {
            result.exit = self.exit.get();
            result.ran = ran;
        }
        if let Some(guard) = &self.guard {
            guard.explain(&mut result);
        }
        result.remark(&condition);
        result
    }

    /// How it stands, for the model.
    pub fn condition(&self) -> String {
        let id = self.id;
        match self.exit.get() {
            _ if self.is_running() => format!("job {id} is running"),
            Some(status) if !self.stop.is_cancelled() => {
                let mut facts = vec![format!("job {id} ended: exit {status}")];
                facts.extend(self.failed_parts.borrow().iter().map(FailedPart::for_model));
                facts.join("; ")
            }
            _ => format!("job {id} was stopped"),
        }
    }

    /// Waits until the shell and all that it started have ended.
    async fn wait(&self, child: &mut Child) {
        if self.exit.get().is_none()
            && let Report::Exited { status, .. } = child.report().await
        {
            self.exit.set(Some(status));
        }
        child.wait_all().await;
    }
}

/// One agent's background commands.
#[derive(Default)]
pub struct Jobs(RefCell<Vec<Rc<Job>>>);

impl Jobs {
    /// Returns the new job's id. `exit` is the shell's status, where only its children live on.
    pub(super) fn adopt(
        &self,
        command: &Command,
        mut running: Running,
        exit: Option<i32>,
    ) -> usize {
        let id = self.last_id() + 1;
        let job = Rc::new(Job {
            id,
            command: text::one_line(&command.line, 200),
            output: running.output.clone(),
            guard: running.pass.as_ref().map(|pass| pass.guard.clone()),
            reach: command.reach,
            keyboard: RefCell::new(running.keyboard.take().map(Rc::new)),
            failed_parts: RefCell::default(),
            ran: RefCell::default(),
            is_told: Cell::new(false),
            exit: Cell::new(exit),
            stop: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        self.0.borrow_mut().push(job.clone());
        tokio::task::spawn_local(supervise(job, command.clone(), running));
        id
    }

    pub fn all(&self) -> Vec<Rc<Job>> {
        self.0.borrow().clone()
    }

    /// The error is for the model.
    pub fn find(&self, id: usize) -> Result<Rc<Job>, String> {
        let found = self.0.borrow().iter().find(|job| job.id == id).cloned();
        found.ok_or_else(|| format!("There is no job {id}. Jobs end when elpis does."))
    }

    /// A note for the model on each job that has ended without its knowing.
    pub fn take_news(&self) -> Vec<String> {
        let mut news = Vec::new();
        for job in self.all() {
            if !job.is_running() && !job.is_told.replace(true) {
                let command = text::one_line(&job.command, 80);
                news.push(format!("Background {} (`{command}`).", job.condition()));
            }
        }
        news
    }

    /// 0 before the first job.
    pub fn last_id(&self) -> usize {
        self.0.borrow().len()
    }

    /// Stops the jobs with a higher id, and returns those that were running. The caller tells the
    /// model, if it is to know.
    pub async fn stop_after(&self, id: usize) -> Vec<Rc<Job>> {
        let mut stopped = self.all();
        stopped.retain(|job| job.id > id && job.is_running());
        for job in &stopped {
            job.is_told.set(true);
        }
        join_all(stopped.iter().map(|job| job.stop())).await;
        stopped
    }
}

async fn supervise(job: Rc<Job>, command: Command, mut running: Running) {
    let job_began = Some(text::now());
    let had_exited = job.exit.get().is_some();
    tokio::select! {
        _ = job.stop.run_until_cancelled(job.wait(&mut running.child)) => {}
        () = forward_servers(running.pass.as_ref(), &job.output) => {}
    }
    running.child.stop().await;
    drop(running.pass.take());
    job.failed_parts.replace(running.failed_parts(&job.output.tail()));
    if !had_exited
        && !job.stop.is_cancelled()
        && let Some(status) = job.exit.get()
    {
        job.ran
            .replace(Some(Ran { job_began, ..running.ran(&command, status, &job.output.tail()) }));
    }
    job.keyboard.take();
    job.ended.cancel();
}

/// Never returns.
async fn forward_servers(pass: Option<&Pass>, output: &OutputPipe) {
    match pass {
        Some(pass) => pass.forward_servers(&output.grown).await,
        None => std::future::pending().await,
    }
}
