//! What undo holds for as long as a workspace is open.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use super::presence::Presence;
use crate::config::Secrets;
use crate::sys::{LockExt, off_thread};
use crate::ui::Ui;
use crate::workspace::git::RepositoryWatch;
use crate::workspace::tracker::Tracker;
use crate::workspace::write::Writer;
use crate::workspace::{Workspace, secret_values};

/// Keeps what is needed to take back the changes in one workspace.
pub struct Undo {
    pub workspace: Workspace,
    pub writer: Writer,
    pub(super) ui: Arc<Ui>,
    pub(super) tracker: Mutex<Tracker>,
    pub(super) repository: Mutex<RepositoryWatch>,
    pub(super) presence: Presence,
    pub(super) open_watches: AtomicUsize,
    has_scanned: AtomicBool,
}

impl Undo {
    /// `own` are elpis's files, which are never tracked. `folder` is the project's in its home.
    pub fn new(workspace: Workspace, own: Vec<PathBuf>, folder: PathBuf, ui: Arc<Ui>) -> Self {
        Self {
            writer: Writer::new(folder.join("writes")),
            ui,
            presence: Presence::new(folder.join("at-work")),
            repository: Mutex::new(RepositoryWatch::new(workspace.project.clone())),
            tracker: Mutex::new(Tracker::new(workspace.clone(), own, folder)),
            workspace,
            open_watches: AtomicUsize::new(0),
            has_scanned: AtomicBool::new(false),
        }
    }

    /// Stops a scan when the service is no longer needed. An interrupt does not.
    pub(super) fn closing(&self) -> &CancellationToken {
        &self.ui.closing
    }

    /// Takes the files and the repository as they are for the starting point. It blocks.
    pub(super) fn settle(&self) {
        self.has_scanned.store(true, Ordering::Relaxed);
        self.repository.locked().changes();
        self.tracker.locked().settle(self.closing());
    }

    /// The `.git` files and folders in the workspace, as of the last scan. It blocks.
    pub fn git_entries(&self) -> Vec<PathBuf> {
        self.tracker.locked().git_entries()
    }

    /// The first scan reads every file, so it starts while the model is still looking around.
    pub fn warm_up(self: &Arc<Self>) {
        if self.has_scanned.swap(true, Ordering::Relaxed) {
            return;
        }
        let undo = self.clone();
        drop(off_thread(move || undo.repository.locked().warm_up()));
        let undo = self.clone();
        drop(off_thread(move || undo.tracker.locked().warm_up(undo.closing())));
    }

    /// What a command could destroy for good.
    pub async fn uncovered(self: &Arc<Self>) -> Vec<PathBuf> {
        let undo = self.clone();
        off_thread(move || {
            let mut tracker = undo.tracker.locked();
            tracker.settle(undo.closing());
            tracker.uncovered()
        })
        .await
    }

    /// Whether the workspace is too large to be watched. It scans only if nothing has yet.
    pub async fn covers_nothing(self: &Arc<Self>) -> bool {
        let undo = self.clone();
        off_thread(move || undo.tracker.locked().is_too_large(undo.closing())).await
    }

    /// The values in the secret files that the last scan saw.
    pub async fn secret_values(self: &Arc<Self>) -> Secrets {
        let undo = self.clone();
        off_thread(move || {
            let values = secret_values::read(undo.tracker.locked().secret_files());
            Secrets::of_values(values.iter().map(String::as_str).collect())
        })
        .await
    }

    /// Makes this session known to the others in the checkout, and tells the user of those.
    pub async fn announce(self: &Arc<Self>, session_name: String) {
        let undo = self.clone();
        off_thread(move || {
            undo.presence.set(&session_name, None);
            undo.presence.tell_of_others(&undo.ui);
        })
        .await;
    }
}
