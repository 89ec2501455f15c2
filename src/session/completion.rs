//! File names for `@` in the composer.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use crate::protocol::Event;
use crate::runtime::Host;
use crate::tools::fuzzy;

const MOST_FILES: usize = 200_000;
const MOST_SHOWN: usize = 50;

/// The workspace is listed at the first request, and again after each turn.
#[derive(Default)]
pub struct Completion(RefCell<Arc<OnceLock<Vec<String>>>>);

impl Completion {
    pub fn forget(&self) {
        self.0.take();
    }

    pub fn request(&self, host: Rc<Host>, query: String) {
        let (files, workspace, closing) =
            (self.0.borrow().clone(), host.toolbox.workspace.clone(), host.desk.closing.clone());
        let resources = host.toolbox.hub.servers.iter().flat_map(|server| {
            server
                .resources
                .borrow()
                .iter()
                .map(|resource| format!("{}:{}", server.config.name, resource.uri))
                .collect::<Vec<_>>()
        });
        let resources: Vec<String> = resources.collect();
        let search = crate::sys::off_thread(move || {
            let files = files.get_or_init(|| {
                workspace.files(&closing).take(MOST_FILES).chain(resources).collect()
            });
            Event::Completions {
                paths: fuzzy(&query, files).into_iter().take(MOST_SHOWN).cloned().collect(),
                query,
            }
        });
        tokio::task::spawn_local(async move { host.desk.send(search.await) });
    }
}
