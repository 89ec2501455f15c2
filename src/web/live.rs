//! An open session, and the task that passes its events on to its tabs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, broadcast, mpsc};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::message::{ItemPage, PageMessage};
use super::shown::Shown;
use crate::protocol::{Answer, Command, Event};
use crate::session::{Handle, Opening, Which};
use crate::sys::{LockExt, LogErr};
use crate::text;

/// The answer in flight is sent at most this often.
const FRAME: Duration = Duration::from_millis(60);
/// With no tab and nothing to do for this long, the session is let go, and can be opened elsewhere.
const UNWATCHED: Duration = Duration::from_secs(20);
const LOADING: Duration = Duration::from_secs(10);
/// A tab that is this many batches behind is cut off.
const BACKLOG: usize = 256;

/// Messages that a tab applies together, as a JSON array.
pub type Batch = Arc<str>;

/// A session that any number of tabs share.
pub struct Live {
    /// What tabs address it by, since a new session is not in the store yet.
    pub slot: String,
    opened_as: Which,
    commands: mpsc::UnboundedSender<Command>,
    changes: broadcast::Sender<Batch>,
    shown: Mutex<Shown>,
    got_older: Notify,
    /// A tab has come or gone, so the time for letting go starts over.
    tabs_changed: Notify,
    /// Cancelled when it has been told to close, and `closed` when it has done so.
    closing: CancellationToken,
    closed: CancellationToken,
}

/// One tab's view of a session: all that there is, and then each change.
pub struct Watch {
    live: Arc<Live>,
    tab: Option<String>,
    snapshot: Option<Batch>,
    changes: broadcast::Receiver<Batch>,
}

impl Watch {
    /// `None` if the tab has fallen behind, and has to start over.
    pub async fn next(&mut self) -> Option<Batch> {
        match self.snapshot.take() {
            Some(snapshot) => Some(snapshot),
            None => self.changes.recv().await.ok(),
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.live.shown.locked().tabs.leave(&self.tab);
        self.live.tabs_changed.notify_one();
    }
}

impl Live {
    /// `unclaimed` is text that an earlier opening of the session had nobody to give back to.
    pub fn start(opening: Opening, unclaimed: Vec<String>) -> Arc<Self> {
        let mut shown = Shown::new();
        shown.tabs.unclaimed = unclaimed;
        let opened_as = opening.which.clone();
        let session = Handle::open(opening, None);
        let closed = CancellationToken::new();
        let live = Arc::new(Self {
            slot: text::random_id(8),
            opened_as,
            commands: session.commands.clone(),
            changes: broadcast::Sender::new(BACKLOG),
            shown: Mutex::new(shown),
            got_older: Notify::new(),
            tabs_changed: Notify::new(),
            closing: closed.child_token(),
            closed,
        });
        tokio::spawn(live.clone().follow(session));
        live
    }

    async fn follow(self: Arc<Self>, mut session: Handle) {
        let mut visits = session.take_visits();
        let mut last_frame = Instant::now();
        while !self.is_closed() {
            let draft_is_stale = self.shown.locked().draft_is_stale();
            let is_unwatched = self.shown.locked().tabs.is_empty();
            let frame_is_due = draft_is_stale && last_frame.elapsed() >= FRAME;
            tokio::select! {
                // A visit comes before the `Closed` that may follow it.
                biased;
                Some(id) = visits.recv() => self.change(|shown| vec![shown.visit(id)]),
                event = session.next(), if !frame_is_due => self.take(event),
                () = tokio::time::sleep_until(last_frame + FRAME), if draft_is_stale => {
                    last_frame = Instant::now();
                    self.change(|shown| vec![shown.draft_change()]);
                }
                () = self.tabs_changed.notified() => {}
                () = tokio::time::sleep(UNWATCHED), if is_unwatched => self.let_go(),
            }
        }
    }

    fn take(&self, event: Event) {
        let is_older = matches!(event, Event::Older(_));
        if matches!(event, Event::Closed(_)) {
            self.closed.cancel();
        }
        self.change(|shown| shown.apply(event));
        if is_older {
            self.got_older.notify_waiters();
        }
    }

    /// A panel that nobody looks at is closed first, since a turn may be going on behind it.
    fn let_go(&self) {
        self.close_panel();
        if !self.shown.locked().is_busy {
            self.closing.cancel();
            self.send(Command::Close);
        }
    }

    fn close_panel(&self) {
        if let Some(id) = self.shown.locked().panel() {
            self.send(Command::Answer(id, Answer::default()));
        }
    }

    /// The tabs are told under the lock, so each gets a change either in its snapshot or after it.
    fn change(&self, change: impl FnOnce(&mut Shown) -> Vec<PageMessage>) {
        let mut shown = self.shown.locked();
        let messages = change(&mut shown);
        if !messages.is_empty() {
            _ = self.changes.send(batch(&messages));
        }
    }

    pub fn watch(self: Arc<Self>, tab: Option<String>) -> Watch {
        let mut shown = self.shown.locked();
        // Blocks are settled for all tabs at once, or the others would miss them.
        _ = self.changes.send(batch(&[shown.draft_change()]));
        let mut snapshot = shown.tabs.join(tab.clone());
        snapshot.extend(shown.snapshot());
        self.tabs_changed.notify_one();
        let changes = self.changes.subscribe();
        Watch { live: self.clone(), tab, snapshot: Some(batch(&snapshot)), changes }
    }

    pub async fn page_before(&self, number: i64) -> ItemPage {
        let arrival = self.got_older.notified();
        let must_load = self.shown.locked().lacks_items_before(number);
        if must_load && self.send(Command::Older) {
            tokio::time::timeout(LOADING, arrival).await.log_err();
        }
        self.shown.locked().page_before(number)
    }

    /// Like `send`. A panel that is open closes, since the input would wait behind it.
    pub fn submit(&self, text: String, tab: Option<String>) -> bool {
        if self.is_closing() {
            return false;
        }
        self.close_panel();
        self.change(|shown| shown.note_sent(tab, &text));
        self.send(Command::Submit(text.into()))
    }

    /// Returns whether the session was still open.
    pub fn send(&self, command: Command) -> bool {
        self.commands.send(command).is_ok()
    }

    /// What would open the session that this one shows now.
    pub fn which(&self) -> Which {
        match (self.shown.locked().status(), &self.opened_as) {
            (Some(status), _) if !status.name.is_empty() => Which::Id(status.id.clone()),
            (None, _) | (Some(_), Which::Reserved(_)) => self.opened_as.clone(),
            (Some(_), _) => Which::New,
        }
    }

    pub fn has_unclaimed(&self) -> bool {
        !self.shown.locked().tabs.unclaimed.is_empty()
    }

    pub fn take_unclaimed(&self) -> Vec<String> {
        std::mem::take(&mut self.shown.locked().tabs.unclaimed)
    }

    /// True from the time that it has been told to close.
    pub fn is_closing(&self) -> bool {
        self.closing.is_cancelled()
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    pub async fn until_closed(&self) {
        self.closed.cancelled().await;
    }

    pub async fn close(&self) {
        self.closing.cancel();
        self.send(Command::Close);
        self.until_closed().await;
    }
}

fn batch(messages: &[PageMessage]) -> Batch {
    serde_json::to_string(messages).log_err().unwrap_or_default().into()
}
