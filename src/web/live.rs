//! An open session, and the task that passes its events on to its tabs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, broadcast, mpsc};
use tokio::time::Instant;

use super::message::{ItemPage, PageMessage};
use super::shown::Shown;
use crate::protocol::{Command, Event};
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
    /// What tabs address it by, since a new session has no name yet.
    pub slot: String,
    commands: mpsc::UnboundedSender<Command>,
    changes: broadcast::Sender<Batch>,
    shown: Mutex<Shown>,
    got_older: Notify,
}

impl Live {
    pub fn start(opening: Opening) -> Arc<Self> {
        let name = if let Which::Named(name) = &opening.which { name } else { "" };
        let shown = Mutex::new(Shown::new(name.to_owned()));
        let session = Handle::open(opening, None);
        let live = Arc::new(Self {
            slot: text::random_id(8),
            commands: session.commands.clone(),
            changes: broadcast::Sender::new(BACKLOG),
            shown,
            got_older: Notify::new(),
        });
        tokio::spawn(live.clone().follow(session));
        live
    }

    async fn follow(self: Arc<Self>, mut session: Handle) {
        let mut last_frame = Instant::now();
        loop {
            let draft_is_stale = self.shown.locked().draft_is_stale();
            tokio::select! {
                event = session.next() => {
                    let is_last = matches!(event, Event::Closed(_));
                    let is_older = matches!(event, Event::Older(_));
                    self.change(|shown| shown.apply(event));
                    if is_older {
                        self.got_older.notify_waiters();
                    }
                    if is_last {
                        return;
                    }
                }
                () = tokio::time::sleep_until(last_frame + FRAME), if draft_is_stale => {
                    last_frame = Instant::now();
                    self.change(|shown| vec![shown.draft_change()]);
                }
                () = tokio::time::sleep(UNWATCHED) => {
                    if self.changes.receiver_count() == 0 && !self.shown.locked().is_working() {
                        self.send(Command::Close);
                    }
                }
            }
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

    /// All that there is now, and each change from now on.
    pub fn subscribe(&self) -> (Batch, broadcast::Receiver<Batch>) {
        let mut shown = self.shown.locked();
        // Blocks are settled for all tabs at once, or the others would miss them.
        _ = self.changes.send(batch(&[shown.draft_change()]));
        (batch(&shown.snapshot()), self.changes.subscribe())
    }

    pub async fn page_before(&self, number: i64) -> ItemPage {
        let arrival = self.got_older.notified();
        let must_load = self.shown.locked().lacks_items_before(number);
        if must_load && self.send(Command::Older) {
            tokio::time::timeout(LOADING, arrival).await.log_err();
        }
        self.shown.locked().page_before(number)
    }

    /// Returns whether the session was still open.
    pub fn send(&self, command: Command) -> bool {
        self.commands.send(command).is_ok()
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.shown.locked().name == name
    }

    pub fn is_closed(&self) -> bool {
        self.commands.is_closed()
    }

    pub async fn close(&self) {
        self.send(Command::Close);
        self.commands.closed().await;
    }
}

fn batch(messages: &[PageMessage]) -> Batch {
    serde_json::to_string(messages).log_err().unwrap_or_default().into()
}
