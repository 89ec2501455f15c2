//! Which stored sessions this process has open.
//!
//! A session's lock only says that somebody holds it. Where that is one of our own threads, it can
//! be asked to take a new name or to let go, and the user can be sent to it.

use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use crate::journal::Journal;
use crate::protocol::{Failure, Result};
use crate::store::{SessionInfo, Store};
use crate::sys::LockExt;
use crate::ui::Ui;

static HOLDERS: Mutex<Vec<Arc<Holder>>> = Mutex::new(Vec::new());

/// A session's thread, as the other threads know it.
pub struct Holder {
    ui: Arc<Ui>,
    journal: Mutex<Option<Journal>>,
    visits: mpsc::UnboundedSender<String>,
    renamed: Notify,
    /// Why another thread has closed it.
    reason: Mutex<Option<Failure>>,
    ended: CancellationToken,
}

/// Keeps a holder on the list, until its thread drops this.
pub struct Registration(pub Arc<Holder>);

impl Registration {
    pub fn new(ui: Arc<Ui>, visits: mpsc::UnboundedSender<String>) -> Self {
        let holder = Arc::new(Holder {
            ui,
            journal: Mutex::default(),
            visits,
            renamed: Notify::new(),
            reason: Mutex::default(),
            ended: CancellationToken::new(),
        });
        HOLDERS.locked().push(holder.clone());
        Self(holder)
    }

    /// Returns the reason, if it was another thread that closed the session.
    pub fn end(self) -> Option<Failure> {
        self.0.reason.locked().take()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        HOLDERS.locked().retain(|holder| !Arc::ptr_eq(holder, &self.0));
        self.0.journal.locked().take();
        self.0.ended.cancel();
    }
}

/// Whichever of our threads has this session open.
pub fn of_session(store: &Store, session: &SessionInfo) -> Option<Arc<Holder>> {
    HOLDERS.locked().iter().find(|holder| holder.holds(store, session)).cloned()
}

/// The thread that this line leads from.
fn of_line(ui: &Ui) -> Option<Arc<Holder>> {
    HOLDERS.locked().iter().find(|holder| holder.is_on(ui)).cloned()
}

/// Notes that the thread on this line now writes to this log.
pub fn hold(ui: &Ui, journal: &Journal) {
    if let Some(holder) = of_line(ui) {
        *holder.journal.locked() = Some(journal.clone());
    }
}

/// Sends the front end on this line over to a session that another of our threads holds.
pub fn visit(ui: &Ui, session: &SessionInfo) {
    if let Some(holder) = of_line(ui) {
        // A front end that has gone goes nowhere.
        _ = holder.visits.send(session.id.clone());
    }
}

impl Holder {
    pub fn is_on(&self, ui: &Ui) -> bool {
        std::ptr::eq(&*self.ui, ui)
    }

    fn holds(&self, store: &Store, session: &SessionInfo) -> bool {
        let journal = self.journal.locked();
        let Some(journal) = &*journal else { return false };
        journal.session().id == session.id && journal.store().path() == store.path()
    }

    pub async fn rename(&self, name: String) -> Result<()> {
        let journal = self.journal.locked().clone();
        if let Some(journal) = journal {
            journal.write(move |log| log.rename(&name)).await?;
            self.renamed.notify_one();
        }
        Ok(())
    }

    pub async fn until_renamed(&self) {
        self.renamed.notified().await;
    }

    /// Stops its work, and waits until it has let go of the session.
    pub async fn close(&self, reason: Failure) {
        *self.reason.locked() = Some(reason);
        self.ui.closing.cancel();
        self.ended.cancelled().await;
    }
}
