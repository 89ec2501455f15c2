//! A program that is spoken to over its standard input and output.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::child::Child;
use super::messages::{Program, Report};
use crate::text::{self, t};

const STDERR_KEPT: usize = 4000;

/// A running program, with pipes to its standard input and from its standard output.
pub struct Piped {
    pub child: Child,
    pub input: pipe::Sender,
    pub output: pipe::Receiver,
}

impl Program {
    /// Starts the program. The end of what it writes to standard error is kept in `stderr`.
    pub async fn spawn_piped(&self, stderr: Rc<RefCell<String>>) -> io::Result<Piped> {
        let (stdin, input) = io::pipe()?;
        let (output, stdout) = io::pipe()?;
        let (errors, their_errors) = io::pipe()?;
        let child = self.spawn([stdin.into(), stdout.into(), their_errors.into()]).await?;
        let errors = pipe::Receiver::from_owned_fd(errors.into())?;
        tokio::task::spawn_local(keep_tail(errors, stderr));
        Ok(Piped {
            child,
            input: pipe::Sender::from_owned_fd(input.into())?,
            output: pipe::Receiver::from_owned_fd(output.into())?,
        })
    }
}

/// Reads the pipe until it closes, and keeps the last of what came.
async fn keep_tail(mut pipe: pipe::Receiver, tail: Rc<RefCell<String>>) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        let all = tail.take() + &String::from_utf8_lossy(&buffer[..count]);
        tail.replace(text::tail(&all, STDERR_KEPT).to_owned());
    }
}

impl Child {
    /// Why the program is gone, in words for the user. `None` if it still runs after a short wait.
    pub async fn exit_reason(&mut self, name: &str) -> Option<String> {
        match tokio::time::timeout(Duration::from_millis(500), self.report()).await.ok()? {
            Report::NotStarted(cause) => {
                Some(t!("process.not_started", program = name, cause = cause))
            }
            Report::Exited { status, .. } => {
                Some(t!("process.exited", program = name, status = status))
            }
            Report::Holding(_) => None,
        }
    }
}
