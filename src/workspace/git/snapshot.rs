//! Where a repository's HEAD, refs, stash and index stand.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::command::{self, GitFolders, index_lines};
use crate::protocol::GitChange;

const STASH: &str = "refs/stash";
/// What git leaves in its folder while an operation is under way, and that operation's command.
pub(super) const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// A repository at one moment, without its files.
#[derive(Default)]
pub struct Snapshot {
    /// The ref that is checked out, or else a commit.
    pub head: String,
    /// The branches and tags by their full names.
    pub refs: BTreeMap<String, String>,
    /// The branches that other worktrees have checked out. What happens to them is not ours.
    pub elsewhere: BTreeSet<String>,
    /// The latest first.
    pub stashes: Vec<Stash>,
    /// The command whose work waits for conflicts to be resolved, such as `merge`.
    pub operation: Option<&'static str>,
    /// As `git ls-files --stage -z` prints it, compressed, since it is held for a whole session.
    index: Vec<u8>,
}

/// One entry of the stash.
#[derive(PartialEq)]
pub struct Stash {
    pub commit: String,
    pub message: String,
}

impl Snapshot {
    pub fn take(checkout: &Path) -> io::Result<Self> {
        let mut snapshot = Self::of_refs(checkout, &GitFolders::of(checkout)?)?;
        snapshot.read_index(checkout)?;
        Ok(snapshot)
    }

    /// All but the index.
    pub(super) fn of_refs(checkout: &Path, folders: &GitFolders) -> io::Result<Self> {
        let head = command::text(checkout, &["symbolic-ref", "--quiet", "HEAD"])
            .or_else(|_| command::text(checkout, &["rev-parse", "--verify", "HEAD"]))?;
        let under_way = OPERATIONS.iter().find(|(file, _)| folders.own.join(file).exists());
        let operation = under_way.map(|(_, name)| *name);
        let mut snapshot = Self { head, operation, ..Self::default() };
        let format = "--format=%(objectname) %(refname) %(worktreepath)";
        let listing = ["for-each-ref", format, "refs/heads", "refs/tags", STASH];
        for line in command::text(checkout, &listing)?.lines() {
            let mut words = line.splitn(3, ' ');
            let object = words.next().unwrap_or_default().to_owned();
            let name = words.next().unwrap_or_default().to_owned();
            let is_checked_out = words.next().is_some_and(|worktree| !worktree.is_empty());
            if name == STASH {
                snapshot.stashes = stashes(checkout)?;
                continue;
            }
            if is_checked_out && name != snapshot.head {
                snapshot.elsewhere.insert(name.clone());
            }
            snapshot.refs.insert(name, object);
        }
        Ok(snapshot)
    }

    pub(super) fn read_index(&mut self, checkout: &Path) -> io::Result<()> {
        let listing = command::output(checkout, &["ls-files", "--stage", "-z"])?;
        self.index = zstd::bulk::compress(&listing, 1)?;
        self.index.shrink_to_fit();
        Ok(())
    }

    pub(super) fn copy_index(&mut self, other: &Self) {
        self.index.clone_from(&other.index);
    }

    /// What is staged for each path: one `MODE OBJECT STAGE`, or several in a conflict.
    pub fn staged(&self) -> BTreeMap<PathBuf, Vec<String>> {
        let listing = zstd::decode_all(&self.index[..]).unwrap_or_default();
        let mut staged: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
        for line in index_lines(&listing) {
            staged.entry(line.path.to_owned()).or_default().push(line.staged.to_owned());
        }
        staged
    }

    /// What has happened since `old`. If anything has, HEAD and its branch are listed even where
    /// they stayed, so that an undo can tell whether they have moved since.
    pub(super) fn changes_since(&self, old: &Self) -> Vec<GitChange> {
        let mut changes =
            vec![GitChange::Head { before: old.head.clone(), after: self.head.clone() }];
        let names: BTreeSet<&String> = old.refs.keys().chain(self.refs.keys()).collect();
        for name in names {
            let before = old.refs.get(name).cloned();
            let after = self.refs.get(name).cloned();
            let is_ours = !old.elsewhere.contains(name) && !self.elsewhere.contains(name);
            if is_ours && (before != after || *name == self.head) {
                changes.push(GitChange::Ref { name: name.clone(), before, after });
            }
        }
        for (added, these, others) in [(false, old, self), (true, self, old)] {
            for stash in these.stashes.iter().filter(|stash| !others.stashes.contains(stash)) {
                let Stash { commit, message } = stash;
                changes.push(GitChange::Stash {
                    commit: commit.clone(),
                    message: message.clone(),
                    added,
                });
            }
        }
        for (begun, operation) in [(false, old.operation), (true, self.operation)] {
            if let Some(name) = operation
                && old.operation != self.operation
            {
                changes.push(GitChange::Operation { name: name.to_owned(), begun });
            }
        }
        if self.index != old.index {
            changes.extend(index_changes(old.staged(), self.staged()));
        }
        if changes.iter().all(GitChange::changes_nothing) {
            changes.clear();
        }
        changes
    }
}

fn index_changes(
    mut old: BTreeMap<PathBuf, Vec<String>>,
    new: BTreeMap<PathBuf, Vec<String>>,
) -> Vec<GitChange> {
    let mut changes = Vec::new();
    for (path, after) in new {
        let before = old.remove(&path).unwrap_or_default();
        if before != after {
            changes.push(GitChange::Staged { path, before, after });
        }
    }
    for (path, before) in old {
        changes.push(GitChange::Staged { path, before, after: Vec::new() });
    }
    changes
}

pub(super) fn stashes(checkout: &Path) -> io::Result<Vec<Stash>> {
    let listing = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", STASH, "--"];
    let mut stashes = Vec::new();
    for line in command::text(checkout, &listing)?.lines() {
        let (commit, message) = line.split_once(' ').unwrap_or((line, ""));
        stashes.push(Stash { commit: commit.to_owned(), message: message.to_owned() });
    }
    Ok(stashes)
}
