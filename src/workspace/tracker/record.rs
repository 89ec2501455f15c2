//! Turning the differences that a scan found into changes that can be logged and undone.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::contents::Contents;
use super::tree::{Content, Difference, Entry, Node, Uncovered};
use crate::protocol::{Blob, Change, Changes, Doubt, Hash, Move, State};
use crate::sys::LogErr;
use crate::sys::files;
use crate::workspace::paths::Workspace;
use crate::workspace::stamp::Identity;
use crate::workspace::state::{self, LARGEST_KEPT};

/// Contents are stored this many at a time, or fewer if they are large.
const BATCH_FILES: usize = 500;
const BATCH_BYTES: usize = 8 << 20;
/// The clock that dates files runs up to this far behind the one that we read.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// Stores contents that an undo needs, all or none, and tells whether it could.
pub type Keep<'a> = &'a mut dyn FnMut(&[Blob]) -> bool;

/// What one command did to the files.
#[derive(Default)]
pub struct Recorded {
    pub changes: Changes,
    /// The dependency and build folders that it removed.
    pub removed_generated: Vec<String>,
}

/// What is known of a command beside its changes.
#[derive(Clone, Copy)]
pub struct Watched {
    pub began: SystemTime,
    pub runs_mv: bool,
}

/// Works out the changes of one command.
pub struct Recorder<'a, 'keep> {
    workspace: &'a Workspace,
    contents: &'a mut Contents,
    keep: Keep<'keep>,
    command: Watched,
    recorded: Recorded,
    unstored: Vec<Blob>,
    /// Contents that the store had no room for.
    refused: HashSet<Hash>,
}

impl<'a, 'keep> Recorder<'a, 'keep> {
    pub fn new(
        workspace: &'a Workspace,
        contents: &'a mut Contents,
        keep: Keep<'keep>,
        command: Watched,
    ) -> Self {
        let changes = Changes { by_command: true, ..Changes::default() };
        let recorded = Recorded { changes, removed_generated: Vec::new() };
        Self {
            workspace,
            contents,
            keep,
            command,
            recorded,
            unstored: Vec::new(),
            refused: HashSet::new(),
        }
    }

    pub fn record(mut self, mut found: Vec<Difference>) -> Recorded {
        found.sort_by(|a, b| a.path.cmp(&b.path));
        self.take_out_moves(&mut found);
        let old_inodes: HashSet<u64> =
            found.iter().filter_map(|found| Some(found.before.as_ref()?.inode)).collect();
        for Difference { path, before, after } in found {
            match &before {
                Some(old) if old.node.uncovered().is_some() => {
                    self.name_uncovered(&path, old, after)
                }
                _ => self.add_change(&path, before, after, &old_inodes),
            }
        }
        self.store_contents();
        self.contents.close_git();

        let changes = &mut self.recorded.changes;
        let is_refused = |change: &mut Change| matches!(&change.before, Some(State::File { hash, .. }) if self.refused.contains(hash));
        for change in changes.files.extract_if(.., is_refused) {
            changes.lost.push(self.workspace.show(&self.workspace.project.join(change.path)));
        }
        self.recorded
    }

    /// What is not covered can still be moved back. Nothing under its new name counts as new.
    fn take_out_moves(&mut self, found: &mut Vec<Difference>) {
        let mut gone: HashMap<&Identity, &Path> = HashMap::new();
        for Difference { path, before, after } in found.iter() {
            if let Some(Entry { node: Node::Uncovered { identity, .. }, .. }) = before
                && after.is_none()
            {
                gone.insert(identity, path);
            }
        }
        if gone.is_empty() {
            return;
        }
        let mut ends: HashSet<PathBuf> = HashSet::new();
        for Difference { path, .. } in found.iter().filter(|found| found.before.is_none()) {
            if let Some(identity) = Identity::of(path)
                && let Some(from) = gone.remove(&identity)
            {
                self.recorded.changes.moves.push(Move {
                    from: self.workspace.logged(from),
                    to: self.workspace.logged(path),
                    inode: identity.inode,
                });
                ends.extend([from.to_owned(), path.clone()]);
            }
        }
        found.retain(|found| !found.path.ancestors().any(|place| ends.contains(place)));
    }

    /// Says what has become of something that was not covered.
    fn name_uncovered(&mut self, path: &Path, old: &Entry, now: Option<Entry>) {
        let Node::Uncovered { why, identity, is_folder } = &old.node else { return };
        let shown = self.workspace.show(path);
        let is_still_there = Identity::of(path).as_ref() == Some(identity);
        let has_shrunk = now.as_ref().is_some_and(|now| now.size < old.size);
        let changes = &mut self.recorded.changes;
        match why {
            Uncovered::Cache => {}
            Uncovered::Generated => {
                if now.is_none() && *is_folder {
                    self.recorded.removed_generated.push(shown.clone());
                }
                changes.generated.push(shown);
            }
            // git rewrites the `.git` file of a submodule or a worktree that it moves.
            Uncovered::Repository if is_still_there || !is_folder => {}
            Uncovered::Beyond | Uncovered::NoRoom if is_still_there && !has_shrunk => {
                changes.missed.push(shown);
            }
            // A socket or a pipe holds nothing.
            Uncovered::Beyond if !is_folder && old.size == 0 => {}
            Uncovered::Repository | Uncovered::Beyond | Uncovered::NoRoom => {
                changes.lost.push(shown)
            }
        }
    }

    /// Records a change to something that was covered, or was not there.
    fn add_change(
        &mut self,
        path: &Path,
        before: Option<Entry>,
        after: Option<Entry>,
        old_inodes: &HashSet<u64>,
    ) {
        let mut change = Change::new(self.workspace.logged(path), None, None);
        change.ignored = before.as_ref().or(after.as_ref()).is_some_and(|entry| entry.ignored);
        if let Some(old) = &before {
            change.before = self.state_with_content(&old.node);
            if change.before.is_none() {
                return self.recorded.changes.lost.push(self.workspace.show(path));
            }
        }
        if let Some(new) = &after {
            change.after = self.state_after(path, new, before.is_none());
            if change.after.is_none() {
                return self.name_new_uncovered(path, new);
            }
            if !old_inodes.contains(&new.inode) && self.was_moved_in(path) {
                change.doubt = Some(Doubt::MovedIn);
            }
        }
        self.recorded.changes.files.push(change);
    }

    fn name_new_uncovered(&mut self, path: &Path, new: &Entry) {
        let changes = &mut self.recorded.changes;
        match new.node.uncovered() {
            Some(Uncovered::Cache) => {}
            Some(Uncovered::Generated) => changes.generated.push(self.workspace.show(path)),
            Some(Uncovered::Repository | Uncovered::Beyond | Uncovered::NoRoom) | None => {
                changes.missed.push(self.workspace.show(path));
            }
        }
    }

    /// A file that is older than the command came from where we do not look, such as a large
    /// ignored folder or outside the workspace. With no other name, it is the only copy.
    fn was_moved_in(&self, path: &Path) -> bool {
        let Ok(file) = path.symlink_metadata() else { return false };
        // Between mounts `mv` copies, and only the time of the last change survives that.
        let time = if self.command.runs_mv { file.modified() } else { file.created() };
        let is_older = time.is_ok_and(|time| time + CLOCK_LAG < self.command.began);
        let has_one_name = files::stat(path).is_ok_and(|stat| stat.links == 1);
        is_older && file.is_file() && has_one_name && file.len() > 0
    }

    /// `None` where an undo could not, or should not, take it away.
    fn state_after(&mut self, path: &Path, new: &Entry, is_new: bool) -> Option<State> {
        match &new.node {
            // A new file is undone by removing it, so only its hash is needed.
            Node::File { mode, content: Content::Spooled(hash) } if is_new => {
                Some(State::File { hash: hash.clone(), mode: *mode })
            }
            Node::Uncovered { why, is_folder, .. } => {
                let is_users = matches!(why, Uncovered::Beyond | Uncovered::NoRoom);
                if is_new && (*is_folder || !is_users || new.size > LARGEST_KEPT) {
                    return None;
                }
                state::read(path).log_err()?.0
            }
            covered => self.state_with_content(covered),
        }
    }

    /// `None` if the content can no longer be had.
    fn state_with_content(&mut self, node: &Node) -> Option<State> {
        match node {
            Node::Uncovered { .. } => None,
            Node::Link(target) => Some(State::Link { target: target.clone() }),
            Node::Folder { mode } => Some(State::Folder { mode: *mode }),
            Node::File { mode, content } => {
                let blob = self.contents.fetch(content)?;
                let state = State::File { hash: blob.hash.clone(), mode: *mode };
                self.unstored.push(blob);
                let bytes: usize = self.unstored.iter().map(|blob| blob.bytes.len()).sum();
                if self.unstored.len() >= BATCH_FILES || bytes >= BATCH_BYTES {
                    self.store_contents();
                }
                Some(state)
            }
        }
    }

    /// On a disk that cannot take them all, as many as it can.
    fn store_contents(&mut self) {
        let blobs = std::mem::take(&mut self.unstored);
        if blobs.is_empty() || (self.keep)(&blobs) {
            return;
        }
        for blob in blobs {
            if !(self.keep)(std::slice::from_ref(&blob)) {
                self.refused.insert(blob.hash);
            }
        }
    }
}
