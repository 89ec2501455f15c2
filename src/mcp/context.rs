//! What the servers of a hub share.

use std::sync::Arc;

use tokio::sync::watch;

use crate::config::Settings;
use crate::ui::Ui;

/// The session, as far as its servers need it.
pub struct Context {
    pub ui: Arc<Ui>,
    pub settings: Settings,
    /// Counts up whenever a server's state or lists change.
    pub changed: watch::Sender<u64>,
}

impl Context {
    pub fn new(settings: &Settings, ui: Arc<Ui>) -> Self {
        Self { ui, settings: settings.clone(), changed: watch::Sender::new(0) }
    }

    pub fn announce_change(&self) {
        self.changed.send_modify(|count| *count += 1);
    }
}
