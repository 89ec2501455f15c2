//! What a turn knows of the instructions that hold for some paths only.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::workspace::instructions::{InstructionFile, Source};

#[derive(Default)]
pub struct Scoped {
    pub sources: Vec<Source>,
    /// The texts in the system prompt.
    standing: HashSet<String>,
    /// Each folder is read once in a turn.
    pub visited: HashSet<PathBuf>,
    /// What has been touched since the last request.
    pub touched: Vec<PathBuf>,
    /// A call of this step has been put off, and the later ones may count on it.
    pub has_deferred: bool,
}

impl Scoped {
    /// Forgets what has been read, for a system prompt with these files.
    pub fn restart(&mut self, standing: &[InstructionFile]) {
        self.sources.clear();
        self.visited.clear();
        self.standing = standing.iter().map(|file| file.text.clone()).collect();
    }

    /// Keeps what the system prompt does not have.
    pub fn add(&mut self, sources: Vec<Source>) {
        for mut source in sources {
            source.files.retain(|file| !self.standing.contains(&file.text));
            if !source.files.is_empty() {
                self.sources.push(source);
            }
        }
    }
}
