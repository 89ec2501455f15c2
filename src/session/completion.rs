//! File names for `@` in the composer.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use crate::protocol::Event;
use crate::services::Services;
use crate::sys::off_thread;
use crate::workspace::names::{best_matches, visible_files};

const MOST_FILES: usize = 200_000;
const MOST_SHOWN: usize = 50;

/// The workspace's files, which are listed at the first request and again after each turn.
#[derive(Default)]
pub struct Completion {
    names: RefCell<Arc<OnceLock<Vec<String>>>>,
}

impl Completion {
    pub fn forget(&self) {
        self.names.take();
    }

    /// Sends the names that are most like the query, from a worker thread.
    pub fn request(&self, services: &Services, query: String) {
        let mut resources = Vec::new();
        for server in services.hub.servers() {
            for resource in server.resources.borrow().iter() {
                resources.push(format!("{}:{}", server.config.name, resource.uri));
            }
        }
        let names = self.names.borrow().clone();
        let workspace = services.workspace.clone();
        let ui = services.ui.clone();
        drop(off_thread(move || {
            let names = names.get_or_init(|| {
                visible_files(&workspace, &ui.closing).take(MOST_FILES).chain(resources).collect()
            });
            let paths = best_matches(&query, names).into_iter().take(MOST_SHOWN).cloned().collect();
            ui.send(Event::Completions { query, paths });
        }));
    }
}
