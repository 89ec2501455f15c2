//! Draining a command's output as it comes, so that the command never waits for us.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::{Mutex, Notify};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::capture::{Capture, archive};
use super::command::Command;
use super::ledger::{self, Ledger};
use crate::config::Secrets;
use crate::journal::Journal;
use crate::protocol::{FailedPart, Ran, ToolResult};
use crate::services::Pass;
use crate::sys::LogErr;
use crate::sys::process::{Child, Keyboard, Tap};
use crate::text;

/// A command that has started. Its output is drained for as long as this lives.
pub struct Running {
    pub child: Child,
    pub output: Rc<OutputPipe>,
    /// Its way to the network, if that is by host.
    pub pass: Option<Pass>,
    pub(super) ledger: Option<Ledger>,
    /// The way into its terminal, if it has one.
    pub keyboard: Option<Keyboard>,
    _draining: DropGuard,
}

/// A command's output pipe, and what has come out of it.
pub struct OutputPipe {
    pipe: Tap,
    has_ended: Cell<bool>,
    capture: RefCell<Capture>,
    /// Held from a read until its piece is archived, so that the pieces stay in order.
    reading: Mutex<()>,
    /// Told whenever more has come.
    pub grown: Notify,
    journal: Journal,
    masked: Secrets,
}

impl Running {
    pub fn new(child: Child, pipe: Tap, journal: Journal, masked: Secrets) -> Self {
        let output = Rc::new(OutputPipe {
            pipe,
            has_ended: Cell::new(false),
            capture: RefCell::default(),
            reading: Mutex::new(()),
            grown: Notify::new(),
            journal,
            masked,
        });
        let stop = CancellationToken::new();
        tokio::task::spawn_local(output.clone().drain(stop.clone()));
        Self {
            child,
            output,
            pass: None,
            ledger: None,
            keyboard: None,
            _draining: stop.drop_guard(),
        }
    }

    /// What ran, for a command that has ended with this status.
    pub fn ran(&self, command: &Command, status: i32, output: &str) -> Ran {
        /// Of a longer line, the start and the end are kept.
        const LINE_BYTES: usize = 4000;
        let parts = match &self.ledger {
            Some(ledger) => ledger.ended(output).log_err().unwrap_or_default(),
            None => ledger::ended_alone(&command.line, status),
        };
        let line = text::ends(&command.line, LINE_BYTES).into_owned();
        Ran { line, folder: command.folder.display().to_string(), parts, job_began: None }
    }

    /// The parts that have failed so far. `output` is what the command printed.
    pub fn failed_parts(&self, output: &str) -> Vec<FailedPart> {
        self.ledger
            .as_ref()
            .and_then(|ledger| ledger.failures(output).log_err())
            .unwrap_or_default()
    }
}

impl OutputPipe {
    async fn drain(self: Rc<Self>, stop: CancellationToken) {
        while !self.has_ended.get() {
            let Some(Ok(())) = stop.run_until_cancelled(self.pipe.readable()).await else { return };
            // Taking the lock also yields now and then, so that a command which prints without
            // pause does not starve the rest of the session.
            let _reading = self.reading.lock().await;
            if self.pipe.read_announced(|bytes| self.feed(bytes)).is_ok() {
                self.archive_full_piece().await;
                self.grown.notify_one();
            }
        }
    }

    fn feed(&self, bytes: &[u8]) {
        self.has_ended.set(bytes.is_empty());
        self.capture.borrow_mut().feed(bytes, &self.masked);
    }

    async fn archive_full_piece(&self) {
        let Some(piece) = self.capture.borrow_mut().cut_piece() else { return };
        let length = piece.len();
        let hash = archive(&self.journal, piece).await;
        self.capture.borrow_mut().record_piece(length, hash);
    }

    pub fn tail(&self) -> String {
        self.capture.borrow().tail()
    }

    /// The line that has been begun and not ended, such as a prompt.
    pub fn unfinished(&self) -> String {
        self.capture.borrow().unfinished()
    }

    /// Everything since the last time, in at most `limit` bytes.
    pub async fn take(&self, limit: usize) -> ToolResult {
        let _reading = self.reading.lock().await;
        // What is in the pipe now, without following a writer that never stops.
        for _ in 0..32 {
            if self.has_ended.get() || self.pipe.read_now(|bytes| self.feed(bytes)).is_err() {
                break;
            }
            self.archive_full_piece().await;
        }
        self.capture.take().into_result(limit, &self.journal, &self.masked).await
    }
}
