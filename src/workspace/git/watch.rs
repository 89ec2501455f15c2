//! Noticing what a command did to the repository. git is asked only when one of its files has moved.

use std::io;
use std::path::{Path, PathBuf};

use super::command::GitFolders;
use super::snapshot::{OPERATIONS, Snapshot};
use crate::protocol::GitChange;
use crate::sys::LogErr;
use crate::sys::files;
use crate::workspace::stamp::{Identity, Stamp};

/// Remembers a checkout's repository, if it has one.
pub struct RepositoryWatch {
    checkout: PathBuf,
    known: Option<Known>,
    /// A `.git` that git does not take for a repository, and that is not asked about again.
    refused: Option<Stamps>,
    has_looked: bool,
}

struct Known {
    /// That of `.git`. Another one is another repository.
    identity: Identity,
    folders: GitFolders,
    snapshot: Snapshot,
    ref_stamps: Stamps,
    index_stamp: Stamps,
}

/// Files and folders, each with the stamp that it had, or none where it was missing.
struct Stamps(Vec<(PathBuf, Option<Stamp>)>);

impl Stamps {
    fn of(paths: Vec<PathBuf>) -> Self {
        let stamp = |path: &Path| files::stat(path).ok().map(|stat| Stamp::settled(&stat));
        Self(paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect())
    }

    fn have_moved(&self) -> bool {
        let now = |path: &Path| files::stat(path).ok().map(|stat| Stamp::of(&stat));
        self.0.iter().any(|(path, stamp)| now(path) != *stamp)
    }
}

impl RepositoryWatch {
    pub fn new(checkout: PathBuf) -> Self {
        Self { checkout, known: None, refused: None, has_looked: false }
    }

    /// Has the first look, unless that has been had.
    pub fn warm_up(&mut self) {
        if !self.has_looked {
            self.changes();
        }
    }

    /// What has changed since the last call. A repository that is new or gone has no changes.
    pub fn changes(&mut self) -> Vec<GitChange> {
        self.has_looked = true;
        let entry = self.checkout.join(".git");
        let Some(identity) = Identity::of(&entry) else {
            self.known = None;
            return Vec::new();
        };
        if let Some(known) = &mut self.known
            && known.identity == identity
        {
            return known.update(&self.checkout).log_err().unwrap_or_default();
        }
        if self.refused.as_ref().is_none_or(Stamps::have_moved) {
            let stamps = Stamps::of(vec![entry]);
            self.known = Known::read(&self.checkout, identity).log_err();
            self.refused = self.known.is_none().then_some(stamps);
        }
        Vec::new()
    }
}

impl Known {
    /// The stamps are taken first, so that a change during the reading is seen next time.
    fn read(checkout: &Path, identity: Identity) -> io::Result<Self> {
        let folders = GitFolders::of(checkout)?;
        let ref_stamps = ref_stamps(&folders);
        let index_stamp = Stamps::of(vec![folders.own.join("index")]);
        Ok(Self { identity, folders, snapshot: Snapshot::take(checkout)?, ref_stamps, index_stamp })
    }

    fn update(&mut self, checkout: &Path) -> io::Result<Vec<GitChange>> {
        let index_has_moved = self.index_stamp.have_moved();
        if !index_has_moved && !self.ref_stamps.have_moved() {
            return Ok(Vec::new());
        }
        let ref_stamps = ref_stamps(&self.folders);
        let index_stamp = Stamps::of(vec![self.folders.own.join("index")]);
        let mut now = Snapshot::of_refs(checkout, &self.folders)?;
        if index_has_moved {
            now.read_index(checkout)?;
            self.index_stamp = index_stamp;
        } else {
            now.copy_index(&self.snapshot);
        }
        self.ref_stamps = ref_stamps;
        let changes = now.changes_since(&self.snapshot);
        self.snapshot = now;
        Ok(changes)
    }
}

/// git writes a ref by a rename, which moves the stamp of its folder.
fn ref_stamps(GitFolders { own, common }: &GitFolders) -> Stamps {
    let mut paths = vec![own.join("HEAD"), own.join("reftable"), common.join("reftable")];
    paths.extend(["packed-refs", "refs", "logs/refs/stash"].map(|name| common.join(name)));
    paths.extend(OPERATIONS.map(|(file, _)| own.join(file)));
    let mut pending = vec![common.join("refs/heads"), common.join("refs/tags")];
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            }
        }
        paths.push(folder);
    }
    Stamps::of(paths)
}
