//! Which files the model has read, and in what state.

use std::collections::HashMap;

use crate::protocol::{Hash, Seen};

/// The state in which the model last saw each file, by path.
#[derive(Clone, Default)]
pub struct SeenFiles(HashMap<String, SeenFile>);

#[derive(Clone)]
struct SeenFile {
    hash: Hash,
    /// It has seen every line up to this one. `None` once it has seen all.
    up_to: Option<u64>,
}

impl SeenFiles {
    /// Reads of one state add up, as long as they leave no gap.
    pub fn add(&mut self, files: &[Seen]) {
        for Seen { path, hash, lines } in files {
            let known = match self.0.get(path) {
                Some(file) if file.hash == *hash => file.up_to,
                Some(_) | None => Some(0),
            };
            let Some(known) = known else { continue };
            let (first, last) = lines.unwrap_or((1, None));
            if first <= known + 1 {
                let up_to = last.map(|last| last.max(known));
                self.0.insert(path.clone(), SeenFile { hash: hash.clone(), up_to });
            }
        }
    }

    /// The file's last seen state, if the model saw all of it.
    pub fn whole(&self, path: &str) -> Option<&Hash> {
        let file = self.0.get(path)?;
        file.up_to.is_none().then_some(&file.hash)
    }
}
