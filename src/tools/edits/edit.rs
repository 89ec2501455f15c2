//! One file's change, before it is written.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::protocol::FileDiff;
use crate::sys::files::stat_of_target;
use crate::text::t;
use crate::workspace::{TextFile, diff, edit};

/// One file's change. `None` stands for no file.
#[derive(Clone)]
pub struct Edit {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    pub diff: FileDiff,
    /// The file's new permissions, where they change.
    pub mode: Option<u32>,
    /// The model will know the whole of the new content.
    pub is_known: bool,
    pub moving: Option<Moving>,
}

/// Which end of a move an edit is.
#[derive(Clone, PartialEq)]
pub enum Moving {
    /// From the path of this name. Its diff has only what changed on the way.
    Arrives(String),
    Leaves,
}

impl Edit {
    /// The text that would be written, for the user to change.
    pub fn proposal(&self) -> Option<String> {
        Some(TextFile::decode(self.after.as_ref()?)?.text)
    }

    /// Takes the user's text instead. Returns how it differs from the model's.
    pub fn amend(&mut self, text: &str) -> Result<String, String> {
        let proposed = self.after.as_deref().and_then(TextFile::decode);
        let proposed = proposed.ok_or_else(|| t!("gate.not_text"))?;
        // A browser's text box, and some editors, change every line ending.
        let after = Some(proposed.with_text(&edit::overwrite(&proposed.text, text))?);
        let amendment = diff::between(String::new(), self.after.as_deref(), after.as_deref()).hunks;
        self.diff = diff::between(self.diff.path.clone(), self.before.as_deref(), after.as_deref());
        self.after = after;
        Ok(amendment)
    }

    /// Git knows only whether a file is executable, so that is all that a patch changes.
    pub fn with_mode(mut self, wanted: Option<u32>) -> Self {
        let is_executable = |mode: u32| mode & 0o100 != 0;
        // A file that moves brings its own.
        let present = self.mode.or(mode_of(&self.path)).unwrap_or(0o644);
        let mode = match wanted.map(is_executable) {
            Some(true) if !is_executable(present) => present | (present & 0o444) >> 2,
            Some(false) if is_executable(present) => present & !0o111,
            _ => return self,
        };
        self.diff.hunks += &format!("\\ {}\n", t!("diff.mode", mode = format!("{mode:o}")));
        self.mode = Some(mode);
        self
    }
}

/// Files as they will be once the edits prepared so far are written.
#[derive(Clone, Default)]
pub struct Staged(HashMap<PathBuf, Edit>);

impl Staged {
    pub fn add(&mut self, edits: &[Edit]) {
        for edit in edits {
            self.0.insert(edit.path.clone(), edit.clone());
        }
    }

    pub fn get(&self, path: &Path) -> Option<&Edit> {
        self.0.get(path)
    }
}

pub fn mode_of(path: &Path) -> Option<u32> {
    stat_of_target(path).ok()?.mode
}

/// What is at a path now. A link, which only a deletion can mean, reads as its target's name.
pub fn bytes_at(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read_link(path) {
        Ok(target) => Ok(Some(target.into_os_string().into_encoded_bytes())),
        Err(_) => TextFile::read(path),
    }
}
