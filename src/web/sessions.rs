//! The sessions that tabs have open, and how an address leads to one.

use std::sync::{Arc, Mutex};

use serde::Deserialize;

use super::live::Live;
use crate::config::Layers;
use crate::protocol::Result;
use crate::session::{Opening, Stored, Which};
use crate::sys::{LockExt, off_thread};

/// Every `Live` of this server.
pub struct Sessions {
    /// How to open another. Its `which` holds for the first page that names no session.
    opening: Mutex<Opening>,
    /// One that has closed stays only while it has text to give back.
    lives: Mutex<Vec<Arc<Live>>>,
}

/// The session that a tab asks for: by id, else by name, else by slot, else a new one.
#[derive(Deserialize)]
pub struct Wanted {
    id: Option<String>,
    name: Option<String>,
    slot: Option<String>,
}

impl Sessions {
    pub fn new(opening: Opening) -> Self {
        Self { opening: Mutex::new(opening), lives: Mutex::default() }
    }

    /// The settings as they were at the start.
    pub fn layers(&self) -> Layers {
        self.opening.locked().layers.clone()
    }

    pub async fn close(&self) {
        let lives = self.lives.locked().clone();
        futures_util::future::join_all(lives.iter().map(|live| live.close())).await;
    }

    pub fn in_slot(&self, slot: &str) -> Option<Arc<Live>> {
        self.lives.locked().iter().find(|live| live.slot == slot).cloned()
    }

    /// Tabs that ask for the same session share it. Asking stores nothing.
    pub async fn open(&self, wanted: Wanted) -> Result<Arc<Live>> {
        let mut before = wanted.slot.as_deref().and_then(|slot| self.in_slot(slot));
        let which = match (wanted.id, wanted.name, &before) {
            (Some(id), ..) => Which::Id(id),
            (None, Some(name), _) => {
                match Stored::open(self.layers()).await?.id_of(name.clone()).await? {
                    Some(id) => Which::Id(id),
                    None => Which::Reserved(name),
                }
            }
            (None, None, Some(live)) if !live.is_closing() => return Ok(live.clone()),
            (None, None, Some(live)) => live.which(),
            (None, None, None) => std::mem::take(&mut self.opening.locked().which),
        };
        if let Some(live) = latest_showing(&self.lives.locked(), &which) {
            if !live.is_closing() {
                return Ok(live);
            }
            before = Some(live);
        }
        if let Some(closing) = before.as_ref().filter(|live| live.is_closing()) {
            closing.until_closed().await;
        }
        if let Which::Id(id) = &which {
            Stored::open(self.layers()).await?.with_id(id.clone()).await?;
        }
        // An earlier session may have set up a model, or been told to trust the project.
        let flags = self.layers().flags;
        let layers = off_thread(move || Layers::load(flags)).await?;
        let opening = Opening { layers, which, ..self.opening.locked().clone() };
        Ok(self.start(opening, before.as_deref()))
    }

    fn start(&self, opening: Opening, before: Option<&Live>) -> Arc<Live> {
        let mut lives = self.lives.locked();
        // Another tab may have been quicker.
        if let Some(live) = latest_showing(&lives, &opening.which)
            && !live.is_closing()
        {
            return live;
        }
        let unclaimed = before.map(Live::take_unclaimed).unwrap_or_default();
        lives.retain(|live| !live.is_closed() || live.has_unclaimed());
        let live = Live::start(opening, unclaimed);
        lives.push(live.clone());
        live
    }
}

fn latest_showing(lives: &[Arc<Live>], which: &Which) -> Option<Arc<Live>> {
    if !matches!(which, Which::Id(_) | Which::Reserved(_)) {
        return None;
    }
    lives.iter().rev().find(|live| live.which() == *which).cloned()
}
