//! A program that is spoken to over its standard input and output.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::AsyncReadExt;

use super::program::{Program, Report};
#[cfg(unix)]
use super::unix::{Child, Stream};
#[cfg(windows)]
use super::windows::{Child, Stream};
use crate::text::{self, t};

const STDERR_KEPT: usize = 4000;

/// Our end of a pipe that a program writes to.
pub type PipeReader = tokio::process::ChildStdout;
/// Our end of a pipe that a program reads from.
pub type PipeWriter = tokio::process::ChildStdin;

/// Our end, and the program's.
pub fn output_pipe() -> io::Result<(PipeReader, Stream)> {
    let (ours, theirs) = io::pipe()?;
    Ok((PipeReader::from_std(Stream::from(ours).into())?, theirs.into()))
}

/// Our end, and the program's.
pub fn input_pipe() -> io::Result<(PipeWriter, Stream)> {
    let (theirs, ours) = io::pipe()?;
    Ok((PipeWriter::from_std(Stream::from(ours).into())?, theirs.into()))
}

/// A running program, with pipes to its standard input and from its standard output.
pub struct Piped {
    pub child: Child,
    pub input: PipeWriter,
    pub output: PipeReader,
}

impl Program {
    /// Starts the program. The end of what it writes to standard error is kept in `stderr`.
    pub async fn spawn_piped(&self, stderr: Rc<RefCell<String>>) -> io::Result<Piped> {
        let (input, their_input) = input_pipe()?;
        let (output, their_output) = output_pipe()?;
        let (errors, their_errors) = output_pipe()?;
        let child = self.spawn([their_input, their_output, their_errors]).await?;
        tokio::task::spawn_local(keep_tail(errors, stderr));
        Ok(Piped { child, input, output })
    }
}

/// Reads the pipe until it closes, and keeps the last of what came.
async fn keep_tail(mut pipe: PipeReader, tail: Rc<RefCell<String>>) {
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
