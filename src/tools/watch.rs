//! Comparing the tree before and after something that may change it, and logging the difference.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::journal::Journal;
use crate::protocol::{Changes, Entry, Result};
use crate::text::t;
use crate::workspace::Workspace;
use crate::workspace::tracker::{Difference, Tracker};

pub struct Watch {
    tracker: Arc<Mutex<Tracker>>,
    warm: Cell<bool>,
}

fn lock(tracker: &Mutex<Tracker>) -> MutexGuard<'_, Tracker> {
    tracker.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watch {
    pub fn new(workspace: Workspace, own: Vec<PathBuf>, scratch: PathBuf) -> Self {
        Self {
            tracker: Arc::new(Mutex::new(Tracker::new(workspace, own, scratch))),
            warm: Cell::new(false),
        }
    }

    fn scan(&self, stop: CancellationToken) -> JoinHandle<Option<Vec<Difference>>> {
        let tracker = self.tracker.clone();
        tokio::task::spawn_blocking(move || lock(&tracker).scan(&stop))
    }

    /// The first scan reads every file, so it starts while the model is still looking around.
    pub fn warm_up(&self, journal: &Journal) {
        if !self.warm.replace(true) {
            drop(self.scan(journal.desk.closing.clone()));
        }
    }

    /// What has changed until now is the user's. Returns false if the user interrupted.
    pub async fn begin(&self, journal: &Journal) -> bool {
        self.warm.set(true);
        journal
            .desk
            .cancel()
            .run_until_cancelled(self.scan(journal.desk.closing.clone()))
            .await
            .is_some()
    }

    /// Logs what has changed since `begin`.
    pub async fn end(&self, journal: &Journal) -> Result<Changes> {
        let changes = match self.scan(journal.desk.closing.clone()).await.ok().flatten() {
            Some(found) => lock(&self.tracker).record(found, |blob| journal.keep(blob).is_ok()),
            None => Changes {
                missed: vec![t!("undo.untracked")],
                by_command: true,
                ..Changes::default()
            },
        };
        if !changes.files.is_empty() || !changes.missed.is_empty() {
            journal.append(Entry::Changes(changes.clone()))?;
        }
        Ok(changes)
    }
}
