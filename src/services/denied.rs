//! Finding the files that deny rules close, so that the sandbox can hold to them too.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::places::all_but_workspace;
use crate::policy::{Closure, Policy};
use crate::sys::Canonical;

/// How many names are looked at before one command, the shallowest first.
const MAX_ENTRIES: usize = 50_000;
/// Searched only for a pattern that leads into them.
const PASSED_OVER: [&str; 6] = [".git", "node_modules", "target", ".venv", "venv", "__pycache__"];

/// The outermost paths that exist and are closed.
#[derive(Default)]
pub struct Denied {
    pub unreadable: Vec<PathBuf>,
    pub unwritable: Vec<PathBuf>,
    /// The search stopped at `MAX_ENTRIES`, with folders left.
    pub is_partial: bool,
}

impl Denied {
    pub fn find(policy: &Policy) -> Self {
        let mut denied = Self::default();
        let mut waiting: VecDeque<PathBuf> = VecDeque::new();
        for start in policy.denied_starts() {
            if let Ok(real) = start.canonical()
                && !waiting.contains(&real)
                && denied.is_open(policy, &real)
            {
                waiting.push_back(real);
            }
        }
        let mut seen = 0;
        while seen < MAX_ENTRIES
            && let Some(folder) = waiting.pop_front()
        {
            let Ok(entries) = folder.read_dir() else { continue };
            for entry in entries.flatten() {
                seen += 1;
                let Ok(kind) = entry.file_type() else { continue };
                if !kind.is_symlink()
                    && denied.is_open(policy, &entry.path())
                    && kind.is_dir()
                    && !PASSED_OVER.iter().any(|name| entry.file_name() == *name)
                {
                    waiting.push_back(entry.path());
                }
            }
        }
        denied.is_partial = !waiting.is_empty();
        denied
    }

    /// Notes the path if it is closed. Returns whether what lies in it can still be read.
    fn is_open(&mut self, policy: &Policy, path: &Path) -> bool {
        let is_new = |known: &[PathBuf]| !known.iter().any(|outer| path.starts_with(outer));
        match policy.closure(path) {
            Some(Closure::Reading) => {
                if is_new(&self.unreadable) {
                    self.unreadable.extend(all_but_workspace(path.to_owned(), &policy.workspace));
                }
                return false;
            }
            Some(Closure::Writing) if is_new(&self.unwritable) => {
                self.unwritable.push(path.to_owned());
            }
            Some(Closure::Writing) | None => {}
        }
        true
    }
}
