//! Earlier prompts, which last from one run to the next.

use std::path::Path;

use super::direction::Direction;
use crate::config::{Layers, PromptFile, Secrets};
use crate::sys::LogErr;

const LONGEST_PROMPT: usize = 1 << 20;

/// The user's prompts, from a file that is read when it is first needed.
pub struct History {
    file: PromptFile,
    /// How large the file was when it was last read or written.
    known_size: u64,
    /// These are masked in the file.
    secrets: Secrets,
    entries: Option<Vec<String>>,
    /// How many prompts back the user has stepped.
    depth: usize,
    /// What the composer held before the first step back.
    draft: String,
}

impl History {
    pub fn open(layers: &Layers) -> Self {
        Self::new(&layers.home, Secrets::find(layers))
    }

    pub fn new(home: &Path, secrets: Secrets) -> Self {
        let file = PromptFile::in_home(home);
        Self { file, known_size: 0, secrets, entries: None, depth: 0, draft: String::new() }
    }

    /// The prompts, oldest first.
    pub fn entries(&mut self) -> &[String] {
        self.notice_removals();
        self.entries.get_or_insert_with(|| {
            let mut entries = self.file.load();
            entries.dedup();
            entries
        })
    }

    /// Has the file read again if it has shrunk, as when a session was deleted.
    fn notice_removals(&mut self) {
        let size = self.file.size();
        if size < self.known_size {
            self.entries = None;
        }
        self.known_size = size;
    }

    /// Adds a prompt of the session with this id.
    pub fn add(&mut self, session: &str, prompt: &str) {
        self.notice_removals();
        self.depth = 0;
        if prompt.trim().is_empty() || prompt.len() > LONGEST_PROMPT {
            return;
        }
        if let Some(entries) = &mut self.entries
            && entries.last().is_none_or(|last| last != prompt)
        {
            entries.push(prompt.to_owned());
        }
        // The file is a convenience: the session's log is what keeps a prompt safe.
        self.file.add(session, self.secrets.hide(prompt).into_owned()).log_err();
        self.notice_removals();
    }

    /// What the composer should hold in place of `current` after one step, if there is one to take.
    pub fn step(&mut self, direction: Direction, current: &str) -> Option<String> {
        let count = self.entries().len();
        let depth = match direction {
            Direction::Back if self.depth < count => self.depth + 1,
            Direction::Back => return None,
            Direction::Forward => self.depth.checked_sub(1)?,
        };
        if self.depth == 0 {
            current.clone_into(&mut self.draft);
        }
        self.depth = depth;
        if depth == 0 {
            return Some(self.draft.clone());
        }
        self.entries().get(count - depth).cloned()
    }
}
