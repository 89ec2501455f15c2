//! A thread's hold on its session. An editor keeps any number of threads, and each open session
//! has descriptors, a lock and MCP servers, so one that is idle can be let go and opened again.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::{Flags, Layers};
use crate::protocol::{Command, Event, Result};
use crate::session::{Editor, Handle, Opening, Which};
use crate::text::i18n;

/// A session that is open or not, and what it takes to open it.
pub struct Lease {
    flags: Flags,
    editor: Editor,
    /// The session is in the store. A new one is not, until its first prompt.
    is_stored: bool,
    handle: Option<Handle>,
    /// The session has opened far enough to take settings.
    is_ready: bool,
    /// The settings that it has yet to take.
    untaken: Vec<Command>,
    /// Keeps an editor that restores all its threads at once from having them all open.
    openings: Arc<Semaphore>,
    turn_to_open: Option<OwnedSemaphorePermit>,
}

impl Lease {
    pub fn new(flags: Flags, editor: Editor, is_stored: bool, openings: Arc<Semaphore>) -> Self {
        Self {
            flags,
            editor,
            is_stored,
            handle: None,
            is_ready: false,
            untaken: Vec::new(),
            openings,
            turn_to_open: None,
        }
    }

    /// Opens the session unless it is open. The settings are read anew.
    pub async fn open(&mut self, language: &str) -> Result<()> {
        if self.handle.is_some() {
            return Ok(());
        }
        let layers = Layers::load(self.flags.clone())?;
        self.turn_to_open = self.openings.clone().acquire_owned().await.ok();
        let id = self.editor.id.clone();
        let which = if self.is_stored { Which::Existing(Some(id)) } else { Which::New };
        let opening = Opening { layers, which, attended: true, editor: Some(self.editor.clone()) };
        let handle = i18n::in_language(language, || Handle::open(opening, None));
        for setting in &self.untaken {
            handle.send(setting.clone());
        }
        self.handle = Some(handle);
        Ok(())
    }

    /// Waits for ever while the session is not open.
    pub async fn next(&mut self) -> Event {
        let Some(handle) = &mut self.handle else { return std::future::pending().await };
        let event = handle.next().await;
        match &event {
            Event::Status(status) => {
                self.is_stored |= !status.name.is_empty();
                self.is_ready = true;
                self.untaken.clear();
                self.turn_to_open = None;
            }
            // The user may take any time to answer.
            Event::Ask(_) => self.turn_to_open = None,
            Event::Closed(_) => self.forget(),
            _ => {}
        }
        event
    }

    /// `None` while the session is not open.
    pub fn handle(&self) -> Option<&Handle> {
        self.handle.as_ref()
    }

    /// A session that is not open has nothing to interrupt or answer.
    pub fn send(&self, command: Command) {
        if let Some(handle) = &self.handle {
            handle.send(command);
        }
    }

    /// A session that is not open takes the setting when it is.
    pub fn set(&mut self, setting: Command) {
        if !self.is_ready {
            self.untaken.push(setting.clone());
        }
        self.send(setting);
    }

    /// Stops the session's work, and waits until it holds nothing.
    pub async fn let_go(&mut self) {
        if let Some(handle) = &mut self.handle {
            handle.close().await;
        }
        self.forget();
    }

    fn forget(&mut self) {
        self.handle = None;
        self.is_ready = false;
        self.turn_to_open = None;
    }
}
