//! Turning the differences that a scan found into changes that can be logged and undone.

use std::collections::HashSet;
use std::path::PathBuf;

use super::contents::{Content, Contents};
use super::stamp::Identity;
use super::tree::{Difference, Node};
use crate::protocol::{Blob, Change, Changes, State};
use crate::workspace::paths::Workspace;

/// A node that an undo could not bring back.
struct Missed;

/// Works out the changes of one command.
pub struct Recorder<'a> {
    pub workspace: &'a Workspace,
    pub contents: &'a mut Contents,
    /// Stores a content that an undo needs, and tells whether it could.
    pub keep: &'a mut dyn FnMut(&Blob) -> bool,
}

impl Recorder<'_> {
    pub fn record(&mut self, mut found: Vec<Difference>) -> Changes {
        let mut changes = Changes { by_command: true, ..Changes::default() };
        found.sort_by(|a, b| a.path.cmp(&b.path));
        let moved = moved_into_view(&found);
        for Difference { path, before, after } in found {
            if moved.contains(&path) {
                changes.missed.push(self.workspace.show(&path));
            }
            if moved.iter().any(|place| path.starts_with(place)) {
                continue;
            }
            let is_new = before.is_none();
            let before = before.map(|node| self.state(node, is_new)).transpose();
            let after = after.map(|node| self.state(node, is_new)).transpose();
            if let (Ok(before), Ok(after)) = (before, after) {
                changes.files.push(Change { path: self.workspace.logged(&path), before, after });
            } else {
                changes.missed.push(self.workspace.show(&path));
            }
        }
        self.contents.close_git();
        changes
    }

    fn state(&mut self, node: Node, is_new: bool) -> Result<State, Missed> {
        match node {
            Node::Unkept(_) => Err(Missed),
            Node::Link(target) => Ok(State::Link { target }),
            Node::Folder { mode } => Ok(State::Folder { mode: Some(mode) }),
            // A new file is undone by removing it, so only its hash is needed.
            Node::File { mode, content: Content::Spooled(hash) } if is_new => {
                Ok(State::File { hash, mode: Some(mode) })
            }
            Node::File { mode, content } => {
                let blob = self.contents.fetch(&content).ok_or(Missed)?;
                if !(self.keep)(&blob) {
                    return Err(Missed);
                }
                Ok(State::File { hash: blob.hash, mode: Some(mode) })
            }
        }
    }
}

/// The new names of what was ignored under its old one. An undo must not remove the only copy.
fn moved_into_view(found: &[Difference]) -> Vec<PathBuf> {
    let mut gone = HashSet::new();
    for difference in found {
        if let Difference { before: Some(Node::Unkept(identity)), after: None, .. } = difference {
            gone.insert(identity);
        }
    }
    if gone.is_empty() {
        return Vec::new();
    }
    let mut moved = Vec::new();
    for Difference { path, before, .. } in found {
        if before.is_none() && gone.contains(&Identity::of(path)) {
            moved.push(path.clone());
        }
    }
    moved
}
