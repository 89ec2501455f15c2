//! Commands that go on in the background.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::pipe::{OutputPipe, Running};
use crate::process::{Child, Report};
use crate::protocol::ToolResult;
use crate::services::{Guard, Pass};
use crate::text;

/// One background command, which may have ended.
pub struct Job {
    /// Counts from 1.
    pub id: usize,
    pub command: String,
    pub output: Rc<OutputPipe>,
    guard: Option<Rc<Guard>>,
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

    /// How it stands, for the model.
    pub fn condition(&self) -> String {
        let id = self.id;
        match self.exit.get() {
            _ if self.is_running() => format!("job {id} is running"),
            Some(status) if !self.stop.is_cancelled() => format!("job {id} ended: exit {status}"),
            _ => format!("job {id} was stopped"),
        }
    }

    /// Tells the model of the connections that it could not make.
    pub fn explain(&self, result: &mut ToolResult) {
        if let Some(guard) = &self.guard {
            guard.explain(result);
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
    pub(super) fn adopt(&self, command: &str, running: Running, exit: Option<i32>) -> usize {
        let id = self.0.borrow().len() + 1;
        let job = Rc::new(Job {
            id,
            command: text::one_line(command, 200),
            output: running.output.clone(),
            guard: running.pass.as_ref().map(|pass| pass.guard.clone()),
            exit: Cell::new(exit),
            stop: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        self.0.borrow_mut().push(job.clone());
        tokio::task::spawn_local(supervise(job, running));
        id
    }

    pub fn all(&self) -> Vec<Rc<Job>> {
        self.0.borrow().clone()
    }

    pub fn find(&self, id: usize) -> Option<Rc<Job>> {
        self.0.borrow().iter().find(|job| job.id == id).cloned()
    }

    pub async fn stop_all(&self) {
        join_all(self.all().iter().map(|job| job.stop())).await;
    }
}

async fn supervise(job: Rc<Job>, mut running: Running) {
    tokio::select! {
        _ = job.stop.run_until_cancelled(job.wait(&mut running.child)) => {}
        () = forward_servers(running.pass.as_ref(), &job.output) => {}
    }
    running.child.stop().await;
    drop(running.pass.take());
    job.ended.cancel();
}

/// Never returns.
async fn forward_servers(pass: Option<&Pass>, output: &OutputPipe) {
    match pass {
        Some(pass) => pass.forward_servers(&output.grown).await,
        None => std::future::pending().await,
    }
}
