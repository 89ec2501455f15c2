//! Earlier prompts, which last from one run to the next.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::direction::Direction;
use crate::config::{Layers, Secrets, files};
use crate::sys::LogErr;

const KEPT_PROMPTS: usize = 1000;
const LONGEST_PROMPT: usize = 1 << 20;

/// The user's prompts, in a file of one JSON string a line that is read when it is first needed.
pub struct History {
    path: PathBuf,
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
        let path = home.join("history.jsonl");
        Self { path, secrets, entries: None, depth: 0, draft: String::new() }
    }

    /// The prompts, oldest first.
    pub fn entries(&mut self) -> &[String] {
        self.entries.get_or_insert_with(|| load(&self.path))
    }

    pub fn add(&mut self, prompt: &str) {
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
        self.append_to_file(prompt).log_err();
    }

    fn append_to_file(&self, prompt: &str) -> io::Result<()> {
        if let Some(folder) = self.path.parent() {
            files::create_private_dir(folder).log_err();
        }
        let line = format!("{}\n", serde_json::json!(self.secrets.hide(prompt)));
        let mut file = File::options().append(true).create(true).mode(0o600).open(&self.path)?;
        file.write_all(line.as_bytes())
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

fn load(path: &Path) -> Vec<String> {
    let saved = fs::read_to_string(path).log_err().unwrap_or_default();
    let latest = saved.lines().rev().take(KEPT_PROMPTS);
    let mut entries: Vec<String> =
        latest.filter_map(|line| serde_json::from_str(line).log_err()).collect();
    entries.reverse();
    entries.dedup();
    entries
}
