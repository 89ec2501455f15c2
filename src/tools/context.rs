//! What a tool works with, while it prepares a call and while it runs one.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::commands::jobs::Jobs;
use super::edits::edit::Staged;
use crate::config::Settings;
use crate::journal::Journal;
use crate::memory::Memories;
use crate::policy::Policy;
use crate::protocol::{Mode, ToolSpec};
use crate::services::{Grants, Services, sources_of};
use crate::workspace::{Workspace, names};

/// What a tool can look at while it prepares a call. It can go to another thread.
#[derive(Clone)]
pub struct Context {
    pub settings: Arc<Settings>,
    pub workspace: Workspace,
    pub policy: Arc<Policy>,
    pub journal: Journal,
    pub memories: Memories,
    /// The model's window, in tokens.
    pub window: u64,
    /// Cancelled when the turn is interrupted.
    pub cancel: CancellationToken,
    /// Cancelled when the session ends.
    pub closing: CancellationToken,
    /// The names that no script may take.
    pub builtin_names: &'static [&'static str],
    /// The built-in tools that the model has to find first.
    pub on_demand: fn(Mode) -> Vec<ToolSpec>,
    /// What the step's earlier edits will have written.
    pub staged: Staged,
}

/// What a call runs with. It stays on the session's thread.
#[derive(Clone)]
pub struct Runner {
    pub context: Context,
    pub services: Rc<Services>,
    pub jobs: Rc<Jobs>,
    pub grants: Rc<dyn Grants>,
}

impl Context {
    /// The most bytes of one result that the model is shown.
    pub fn result_limit(&self) -> usize {
        self.settings.result_limit(self.window)
    }

    /// Where a path leads once every link is followed. The error is for the model.
    pub(super) fn resolve(&self, path: &str) -> Result<PathBuf, String> {
        self.workspace.resolve(path).map_err(|error| format!("Cannot follow {path}: {error}."))
    }

    /// Where to read a resolved path, which a command may have fetched into a cache's layer. Never
    /// empty.
    pub(super) fn sources_of(&self, path: &Path) -> Vec<PathBuf> {
        sources_of(path, &self.settings, &self.workspace.project)
    }

    /// For a path that does not exist, a sentence that offers one which looks the same, or nothing.
    pub(super) fn near_name(&self, path: &Path) -> String {
        let Some(near) = names::look_alike(path).filter(|near| !self.policy.hides(near)) else {
            return String::new();
        };
        let mut escaped = String::new();
        for unit in self.workspace.show(&near).encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
                _ => escaped += &format!("\\u{unit:04x}"),
            }
        }
        format!(" Did you mean \"{escaped}\" (as JSON)? It differs only in case or Unicode form.")
    }

    /// Like `resolve`, but a link at the end is meant itself.
    pub(super) fn resolve_entry(&self, path: &str) -> Result<PathBuf, String> {
        let resolved = self.workspace.resolve_entry(path);
        resolved.map_err(|error| format!("Cannot follow {path}: {error}."))
    }
}
