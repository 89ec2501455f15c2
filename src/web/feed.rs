//! One stream of events for all the tabs of a browser, which would open only six to one server.
//!
//! `page/feed.js` opens a feed, and adds a watch to it for each tab. An event is the name of a
//! watch, a space and a batch. One with no batch says that the watch has been cut off.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::live::Watch;
use crate::sys::LockExt;

/// Events that wait for the browser. Past this, its watches fall behind.
const BACKLOG: usize = 16;

/// The open feeds, by the names that their browsers gave them.
#[derive(Default)]
pub struct Feeds(Mutex<HashMap<String, Weak<Feed>>>);

/// It lasts as long as the response that carries it.
pub struct Feed {
    events: mpsc::Sender<String>,
    watches: Mutex<HashMap<String, Forwarding>>,
}

/// The task that passes one watch's batches on, until this is dropped.
struct Forwarding(AbortHandle);

impl Drop for Forwarding {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Feeds {
    pub fn open(&self, name: String) -> (Arc<Feed>, mpsc::Receiver<String>) {
        let (events, receiver) = mpsc::channel(BACKLOG);
        let feed = Arc::new(Feed { events, watches: Mutex::default() });
        let mut feeds = self.0.locked();
        feeds.retain(|_, feed| feed.strong_count() > 0);
        feeds.insert(name, Arc::downgrade(&feed));
        (feed, receiver)
    }

    pub fn find(&self, name: &str) -> Option<Arc<Feed>> {
        self.0.locked().get(name)?.upgrade()
    }
}

impl Feed {
    pub fn add(&self, name: String, watch: Watch) {
        let task = tokio::spawn(forward(name.clone(), watch, self.events.clone()));
        self.watches.locked().insert(name, Forwarding(task.abort_handle()));
    }

    pub fn remove(&self, name: &str) {
        self.watches.locked().remove(name);
    }
}

async fn forward(name: String, mut watch: Watch, events: mpsc::Sender<String>) {
    while let Some(batch) = watch.next().await {
        if events.send(format!("{name} {batch}")).await.is_err() {
            return;
        }
    }
    // A browser that has gone needs no word of it.
    _ = events.send(format!("{name} ")).await;
}
