//! The side of the log that never blocks.

use std::sync::Arc;

use super::images::ImageLoader;
use super::log::{Annotate, Log};
use crate::context::WorkingSet;
use crate::protocol::{Blob, Entry, EntryId, Image, Request, Result};
use crate::store::{Lock, SessionInfo, Store};
use crate::sys::off_thread;
use crate::ui::Ui;

/// One conversation's log. Clones are handles on the same log.
#[derive(Clone)]
pub struct Journal {
    log: Arc<Log>,
    /// Held by the write that is going on. It is fair, so writes happen in the order asked.
    writing: Arc<tokio::sync::Mutex<()>>,
    images: Arc<ImageLoader>,
    /// For a subagent that works in its parent's checkout, the parent's log.
    parent: Option<Box<Journal>>,
}

impl Journal {
    /// The log of a new session, which leaves no trace in the store until its first entry.
    pub fn new(store: Arc<Store>, ui: Arc<Ui>, annotate: Annotate, id: String) -> Self {
        let log = Arc::new(Log::new(store, ui, annotate, id));
        Self { log, writing: Arc::default(), images: Arc::default(), parent: None }
    }

    /// The same log, whose changes to files go to that of `parent`.
    pub fn beside(self, parent: &Self) -> Self {
        Self { parent: Some(Box::new(parent.clone())), ..self }
    }

    /// The log that keeps the changes to files, and from which undo takes them back.
    pub fn of_changes(&self) -> &Self {
        self.parent.as_deref().unwrap_or(self)
    }

    /// The log of a stored session, whose lock the caller has taken.
    pub async fn resume(
        store: Arc<Store>,
        ui: Arc<Ui>,
        annotate: Annotate,
        id: String,
        lock: Lock,
    ) -> Result<Self> {
        let journal = Self::new(store, ui, annotate, id);
        journal.write(|log| log.resume(lock)).await?;
        Ok(journal)
    }

    /// The database. Its methods block, so they belong on a worker thread.
    pub fn store(&self) -> &Arc<Store> {
        &self.log.store
    }

    pub fn session(&self) -> SessionInfo {
        self.log.session()
    }

    /// Whether the session is in the store yet.
    pub fn has_begun(&self) -> bool {
        self.log.has_begun()
    }

    /// The working set as it is now. Drop it before the next write, which has to copy it otherwise.
    pub fn working_set(&self) -> Arc<WorkingSet> {
        self.log.working_set()
    }

    /// Runs `work` on a worker thread, after the writes that were asked for before it. Once it has
    /// started it runs to its end, even if the caller stops waiting.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Log) -> T + Send + 'static,
    ) -> T {
        let only_writer = self.writing.clone().lock_owned().await;
        let log = self.log.clone();
        off_thread(move || {
            let _only_writer = only_writer;
            work(&log)
        })
        .await
    }

    pub async fn append(&self, entry: Entry) -> Result<EntryId> {
        self.append_with(entry, Vec::new()).await
    }

    /// Appends an entry together with the contents that it refers to by hash.
    pub async fn append_with(&self, entry: Entry, blobs: Vec<Blob>) -> Result<EntryId> {
        self.write(move |log| log.append_with(entry, &blobs)).await
    }

    /// Logs words for the model.
    pub async fn note(&self, text: String) -> Result<()> {
        self.write(|log| log.note(text)).await
    }

    /// Logs words for the model, unless it still has them in view from an earlier time.
    pub async fn note_once(&self, text: String) -> Result<()> {
        if self.working_set().has_note(&self.as_logged(&text)) {
            return Ok(());
        }
        self.note(text).await
    }

    /// Logs words for the user.
    pub async fn notice(&self, code: &'static str, message: String) -> Result<()> {
        self.write(move |log| log.notice(code, message)).await
    }

    /// The text as the log would hold it, for comparing it with what the log does hold.
    pub fn as_logged(&self, text: &str) -> String {
        self.log.store.secrets.hide(text).into_owned()
    }

    /// The request that a working set makes, with its images loaded.
    pub async fn request<'a>(&self, set: &'a WorkingSet) -> Request<'a> {
        let mut request = Request { cache_key: self.session().id, ..set.request() };
        let images = request.messages.iter().flat_map(|message| message.images());
        let images: Vec<Image> = images.cloned().collect();
        if !images.is_empty() {
            let store = self.store().clone();
            let loader = self.images.clone();
            request.images = off_thread(move || loader.load(&store, images)).await;
        }
        request
    }
}
