//! What a long piece of undo's work is done with.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::service::Undo;
use crate::journal::Log;
use crate::protocol::{Event, Result, State};
use crate::text::t;

const PROGRESS_EVERY: Duration = Duration::from_millis(200);

/// The service and the log, on a worker thread, with a way to show progress and to be stopped.
pub struct Work<'a> {
    pub undo: &'a Undo,
    pub log: &'a Log,
    cancel: CancellationToken,
    last_shown: Cell<Instant>,
    has_shown: Cell<bool>,
}

impl<'a> Work<'a> {
    pub fn new(undo: &'a Undo, log: &'a Log) -> Self {
        let cancel = undo.ui.cancel_token();
        Self {
            undo,
            log,
            cancel,
            last_shown: Cell::new(Instant::now()),
            has_shown: Cell::new(false),
        }
    }

    /// Work that an interrupt does not stop, and that may follow one.
    pub fn to_the_end(undo: &'a Undo, log: &'a Log) -> Self {
        let mut work = Self::new(undo, log);
        work.cancel = CancellationToken::new();
        work
    }

    pub fn is_interrupted(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Says how far it has got, a few times a second. `key` is the message's.
    pub(super) fn show_progress(&self, key: &str, done: usize, total: usize) {
        if self.last_shown.get().elapsed() >= PROGRESS_EVERY {
            self.last_shown.set(Instant::now());
            self.has_shown.set(true);
            self.undo.ui.send(Event::Activity(t!(key, done = done, total = total)));
        }
    }

    /// The whole path that a logged one stands for.
    pub(super) fn whole(&self, logged: &Path) -> PathBuf {
        self.undo.workspace.project.join(logged)
    }

    /// A logged path as the user sees it.
    pub(super) fn show(&self, logged: &Path) -> String {
        self.undo.workspace.show(&self.whole(logged))
    }

    /// A file's stored bytes, or `None` if they are lost. Any other state has no bytes.
    pub(super) fn content(&self, state: Option<&State>) -> Result<Option<Vec<u8>>> {
        match state {
            Some(State::File { hash, .. }) => self.log.store.exact_blob(hash),
            Some(State::Folder { .. } | State::Link { .. }) | None => Ok(Some(Vec::new())),
        }
    }
}

impl Drop for Work<'_> {
    fn drop(&mut self) {
        if self.has_shown.get() {
            self.undo.ui.send(Event::Activity(String::new()));
        }
    }
}
