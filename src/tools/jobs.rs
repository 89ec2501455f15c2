//! Commands that go on in the background, and the `job` tool.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;

use serde::Deserialize;
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use crate::journal::Journal;
use crate::process::{Child, Report};
use crate::protocol::ToolResult;
use crate::text;

pub struct Running {
    pub child: Child,
    pub output: Rc<Outflow>,
}

/// A command's output pipe, and what has come out of it.
pub struct Outflow {
    pipe: pipe::Receiver,
    ended: Cell<bool>,
    capture: RefCell<Capture>,
    journal: Rc<Journal>,
}

impl Running {
    pub fn new(child: Child, reader: io::PipeReader, journal: Rc<Journal>) -> io::Result<Self> {
        let pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        Ok(Self {
            child,
            output: Rc::new(Outflow {
                pipe,
                ended: Cell::new(false),
                capture: RefCell::default(),
                journal,
            }),
        })
    }
}

impl Outflow {
    /// Never returns once the pipe has closed.
    pub async fn read_some(&self) {
        // A command that prints without pause must not starve the rest of the session.
        tokio::task::coop::consume_budget().await;
        while !self.ended.get() && self.pipe.readable().await.is_ok() {
            if self.pipe.try_io(|| self.read_once()).is_ok() {
                return;
            }
        }
        std::future::pending().await
    }

    fn read_once(&self) -> io::Result<()> {
        let mut buffer = [std::mem::MaybeUninit::uninit(); 1 << 16];
        let (bytes, _) = rustix::io::read(&self.pipe, &mut buffer)?;
        self.ended.set(bytes.is_empty());
        self.capture.borrow_mut().feed(bytes, &self.journal);
        Ok(())
    }

    pub fn tail(&self) -> String {
        self.capture.borrow().tail()
    }

    pub fn take(&self, limit: usize) -> ToolResult {
        // What is in the pipe now, without following a writer that never stops.
        for _ in 0..32 {
            if self.ended.get() || self.read_once().is_err() {
                break;
            }
        }
        self.capture.borrow_mut().take(limit, &self.journal)
    }
}

pub struct Job {
    pub id: usize,
    pub command: String,
    pub output: Rc<Outflow>,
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
}

#[derive(Deserialize)]
pub struct Request {
    id: usize,
    action: Verb,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Read,
    Stop,
}

#[derive(Default)]
pub struct Jobs(RefCell<Vec<Rc<Job>>>);

impl Jobs {
    /// `exit` is the shell's status, where only its children live on.
    pub(super) fn adopt(
        &self,
        command: &str,
        Running { mut child, output }: Running,
        exit: Option<i32>,
    ) -> usize {
        let id = self.0.borrow().len() + 1;
        let job = Rc::new(Job {
            id,
            command: text::one_line(command, 200),
            output,
            exit: exit.into(),
            stop: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        self.0.borrow_mut().push(job.clone());
        tokio::task::spawn_local(async move {
            let life = async {
                if exit.is_none()
                    && let Report::Exited { status, .. } = child.report().await
                {
                    job.exit.set(Some(status));
                }
                child.gone().await;
            };
            tokio::select! {
                () = life => {}
                () = job.stop.cancelled() => {}
                () = async { loop { job.output.read_some().await } } => {}
            }
            child.stop().await;
            job.ended.cancel();
        });
        id
    }

    pub fn all(&self) -> Vec<Rc<Job>> {
        self.0.borrow().clone()
    }

    pub async fn stop_all(&self) {
        futures_util::future::join_all(self.all().iter().map(|job| job.stop())).await;
    }

    pub(super) async fn serve(&self, Request { id, action }: Request, limit: usize) -> ToolResult {
        let Some(job) = self.all().into_iter().find(|job| job.id == id) else {
            return ToolResult::error(format!("There is no job {id}. Jobs end when elpis does."));
        };
        if action == Verb::Stop {
            job.stop().await;
        }
        let mut result = job.output.take(limit);
        result.remark(&match job.exit.get() {
            _ if job.is_running() => format!("job {id} is running"),
            Some(status) if !job.stop.is_cancelled() => format!("job {id} ended: exit {status}"),
            _ => format!("job {id} was stopped"),
        });
        result
    }
}
