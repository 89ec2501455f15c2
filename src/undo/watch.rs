//! Comparing the tree before and after something that may change it, and logging the difference.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use crate::journal::Journal;
use crate::protocol::{Changes, Entry, Result};
use crate::sys::{LockExt, LogErr, off_thread};
use crate::text::t;
use crate::workspace::Workspace;
use crate::workspace::tracker::{Difference, Tracker};
use crate::workspace::write::Writer;

/// Keeps what is needed to take back the changes in one workspace.
pub struct Undo {
    pub workspace: Workspace,
    pub writer: Writer,
    tracker: Mutex<Tracker>,
    has_scanned: AtomicBool,
    /// Stops a scan when the service is no longer needed. An interrupt does not.
    closing: CancellationToken,
}

impl Undo {
    /// `own` are elpis's files, which are never tracked. `folder` is the project's in its home.
    pub fn new(
        workspace: Workspace,
        own: Vec<PathBuf>,
        folder: PathBuf,
        closing: CancellationToken,
    ) -> Self {
        Self {
            writer: Writer { notes: folder.join("writes") },
            tracker: Mutex::new(Tracker::new(workspace.clone(), own, folder)),
            workspace,
            has_scanned: AtomicBool::new(false),
            closing,
        }
    }

    /// `None` if the tree is too large to track.
    fn scan(self: &Arc<Self>) -> impl Future<Output = Option<Vec<Difference>>> + use<> {
        self.has_scanned.store(true, Ordering::Relaxed);
        let undo = self.clone();
        off_thread(move || undo.tracker.locked().scan(&undo.closing))
    }

    /// The first scan reads every file, so it starts while the model is still looking around.
    pub fn warm_up(self: &Arc<Self>) {
        if !self.has_scanned.load(Ordering::Relaxed) {
            drop(self.scan());
        }
    }

    /// Starts watching: what has changed until now is the user's.
    pub async fn watch(self: &Arc<Self>) {
        self.scan().await;
    }

    /// Logs what has changed since `watch`, or since the last time that this was called.
    pub async fn record(self: &Arc<Self>, journal: &Journal) -> Result<Changes> {
        let Some(found) = self.scan().await else {
            let missed = vec![t!("undo.untracked")];
            let changes = Changes { missed, by_command: true, ..Changes::default() };
            journal.append(Entry::Changes(changes.clone())).await?;
            return Ok(changes);
        };
        if found.is_empty() {
            return Ok(Changes::default());
        }
        let undo = self.clone();
        let write = journal.write(move |log| {
            let keep = |blob: &_| log.keep(blob).log_err().is_some();
            let changes = undo.tracker.locked().record(found, keep);
            if !changes.files.is_empty() || !changes.missed.is_empty() {
                log.append(Entry::Changes(changes.clone()))?;
            }
            Ok(changes)
        });
        write.await
    }
}
