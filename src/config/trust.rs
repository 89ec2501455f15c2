//! The user's answers about a project's files, kept outside the project.

use std::fs;
use std::path::{Path, PathBuf};

use super::files;
use crate::protocol::{Hash, Result};

/// One thing to agree to. An answer holds until the content that it was about changes.
#[derive(Clone, Debug)]
pub struct Trust {
    file: PathBuf,
    content: Hash,
}

impl Trust {
    pub fn new(home: &Path, kind: &str, path: &Path, content: &str) -> Self {
        let subject =
            Hash::of([kind.as_bytes(), b"\0", path.as_os_str().as_encoded_bytes()].concat());
        Self { file: home.join("trust").join(subject.0), content: Hash::of(content) }
    }

    pub fn answer(&self) -> Option<bool> {
        let saved = fs::read_to_string(&self.file).ok()?;
        Some(saved.strip_prefix(&self.content.0)?.trim() == "yes")
    }

    /// In every project, since a file does not say what it is about.
    pub fn forget_refusals(home: &Path) {
        let files = home.join("trust").read_dir().into_iter().flatten().flatten();
        for file in files.map(|entry| entry.path()) {
            if fs::read_to_string(&file).is_ok_and(|saved| saved.ends_with(" no\n")) {
                _ = fs::remove_file(file);
            }
        }
    }

    pub fn remember(&self, agreed: bool) -> Result<()> {
        files::write_private(
            &self.file,
            format!("{} {}\n", self.content.0, if agreed { "yes" } else { "no" }),
        )
    }
}
