//! Finding out what a command did to the workspace, with or without git.
//!
//! The tree is held in memory with a stamp for each entry. A scan compares stamps, in parallel,
//! and lists again only the folders where one differs. Whether an entry is ignored is decided when
//! it is first seen, so a change to `.gitignore` never makes an old file look new.
//!
//! `Tracker::scan` gives the `Difference`s since the scan before, and `Tracker::record` turns them
//! into changes for the log, with the old bytes that `contents` has held.

mod contents;
mod git;
mod record;
mod stamp;
mod tree;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io, thread};

use contents::{Content, Contents};
use record::Recorder;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
pub use stamp::Stamp;
use stamp::{Identity, permissions};
use tokio_util::sync::CancellationToken;
pub use tree::Difference;
use tree::{Entry, Folder, Node};

use super::access::walk;
use super::paths::Workspace;
use crate::protocol::{Blob, Changes};
use crate::sys::LogErr;

/// A larger tree, such as a whole home folder, is not tracked.
const MOST_ENTRIES: usize = 500_000;
const FOLDERS_A_THREAD: usize = 32;
/// The number of cores, remembered because asking takes as long as scanning a small tree.
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// Remembers the workspace, so as to tell what has changed in it.
pub struct Tracker {
    workspace: Workspace,
    /// elpis's own files, where they lie inside the workspace.
    own: Vec<PathBuf>,
    folders: BTreeMap<PathBuf, Folder>,
    contents: Contents,
    too_large: bool,
}

/// What one scan works with.
#[derive(Default)]
struct Scan {
    /// The first scan has nothing to compare with.
    first: bool,
    /// The git object of each file that git tracks. Only the first scan asks.
    index: HashMap<PathBuf, String>,
    /// Paths that are not ignored, as far as has been asked.
    visible: HashSet<PathBuf>,
    found: Vec<Difference>,
}

impl Tracker {
    /// A tracker that leaves out the paths in `own`, and keeps its copies under `scratch`.
    pub fn new(workspace: Workspace, own: Vec<PathBuf>, scratch: PathBuf) -> Self {
        Self {
            contents: Contents::new(workspace.root.clone(), scratch),
            workspace,
            own,
            folders: BTreeMap::new(),
            too_large: false,
        }
    }

    /// What changed since the last scan. `None` if the tree is too large, or the first scan was
    /// stopped.
    pub fn scan(&mut self, stop: &CancellationToken) -> Option<Vec<Difference>> {
        if self.too_large {
            return None;
        }
        if self.folders.is_empty() {
            return self.first_scan(stop);
        }
        let mut scan = Scan::default();
        for folder in self.changed_folders() {
            // It may have gone with a folder above it.
            if self.folders.contains_key(&folder) {
                self.list(&folder, &mut scan);
            }
        }
        Some(scan.found)
    }

    /// The differences as the log keeps them. `keep` is given each content that an undo needs,
    /// and a file that it cannot store, as on a full disk, is named as missed.
    pub fn record(
        &mut self,
        found: Vec<Difference>,
        mut keep: impl FnMut(&Blob) -> bool,
    ) -> Changes {
        let mut recorder =
            Recorder { workspace: &self.workspace, contents: &mut self.contents, keep: &mut keep };
        recorder.record(found)
    }

    fn first_scan(&mut self, stop: &CancellationToken) -> Option<Vec<Difference>> {
        let root = self.workspace.root.clone();
        let mut scan = Scan { first: true, ..Scan::default() };
        scan.visible = visible(&root, None).take_while(|_| !stop.is_cancelled()).collect();
        self.too_large = scan.visible.len() >= MOST_ENTRIES;
        if self.too_large || stop.is_cancelled() {
            return None;
        }
        if self.workspace.project.join(".git").exists() {
            scan.index = git::index(&root);
        }
        // What git tracks counts, whatever the ignore files say.
        for path in scan.index.keys().flat_map(|path| path.ancestors()) {
            if !scan.visible.contains(path) {
                scan.visible.insert(path.to_owned());
            }
        }
        self.list(&root, &mut scan);
        Some(scan.found)
    }

    /// The folders in which some stamp differs, parents first.
    fn changed_folders(&self) -> Vec<PathBuf> {
        let folders: Vec<(&PathBuf, &Folder)> = self.folders.iter().collect();
        let threads = folders.len().div_ceil(FOLDERS_A_THREAD).min(*CORES).clamp(1, 8);
        let check_share = |first: usize| {
            let mut changed = Vec::new();
            for &(path, folder) in folders.iter().skip(first).step_by(threads) {
                if !self.is_unchanged(path, folder) {
                    changed.push(path.clone());
                }
            }
            changed
        };
        let mut changed = thread::scope(|scope| {
            let others: Vec<_> =
                (1..threads).map(|first| scope.spawn(move || check_share(first))).collect();
            let mut changed = check_share(0);
            for other in others {
                changed.extend(other.join().log_err().unwrap_or_default());
            }
            changed
        });
        changed.sort();
        changed
    }

    fn is_unchanged(&self, path: &Path, folder: &Folder) -> bool {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(opened) = rustix::fs::open(path, flags, Mode::empty()) else { return false };
        if !rustix::fs::fstat(&opened).is_ok_and(|stat| Stamp::of(&stat) == folder.stamp) {
            return false;
        }
        folder.entries.iter().all(|(name, entry)| {
            let Ok(stat) = rustix::fs::statat(&opened, name, AtFlags::SYMLINK_NOFOLLOW) else {
                return false;
            };
            match entry.node {
                // What is inside it is checked in its own turn.
                Node::Folder { mode } => {
                    stamp::kind(&stat) == FileType::Directory && permissions(&stat) == mode
                }
                Node::Unkept(_) => self.unkept_stamp(path, name, &stat) == entry.stamp,
                Node::File { .. } | Node::Link(_) => Stamp::of(&stat) == entry.stamp,
            }
        })
    }

    /// The stamp of what is not kept. An ignored folder at the top, such as `target`, is sampled.
    fn unkept_stamp(&self, folder: &Path, name: &OsString, stat: &Stat) -> Stamp {
        if stamp::kind(stat) == FileType::Directory && folder == self.workspace.root {
            Stamp::sample(&folder.join(name), stat)
        } else {
            Stamp::of(stat)
        }
    }

    /// Brings one folder up to date, and all of any folder that is new in it.
    fn list(&mut self, folder: &Path, scan: &mut Scan) {
        let stamp = rustix::fs::lstat(folder).map_or(Stamp::DOUBTFUL, |stat| Stamp::settled(&stat));
        // What cannot be looked at has not gone.
        let Some(names) = names_in(folder).log_err() else { return };
        let previous = self.folders.remove(folder);
        let is_new = previous.is_none();
        let mut known = HashMap::new();
        if let Some(previous) = previous {
            known.extend(previous.entries);
        }
        // The ignore files have been asked about all that is in a new folder.
        let mut knows_visible = is_new;
        let mut entries = Vec::with_capacity(names.len());
        for name in names {
            let path = folder.join(&name);
            if name == ".git" || self.own.contains(&path) {
                continue;
            }
            let Ok(stat) = rustix::fs::lstat(&path) else { continue };
            let old = known.remove(&name);
            if old.is_none() && !knows_visible {
                scan.visible.extend(visible(folder, Some(1)));
                knows_visible = true;
            }
            let entry = self.compare(folder, &name, &stat, old.as_ref(), scan);
            if entry.node.is_folder() {
                if !self.folders.contains_key(&path) {
                    if !is_new {
                        scan.visible.extend(visible(&path, None));
                    }
                    self.list(&path, scan);
                }
            } else if old.is_some_and(|old| old.node.is_folder()) {
                self.forget_folder(&path, scan);
            }
            entries.push((name, entry));
        }
        for (name, entry) in known {
            self.forget(folder.join(name), entry.node, scan);
        }
        self.folders.insert(folder.to_owned(), Folder { stamp, entries });
    }

    /// One entry as it is now. If that is not as it was, the scan hears of it.
    fn compare(
        &mut self,
        folder: &Path,
        name: &OsString,
        stat: &Stat,
        old: Option<&Entry>,
        scan: &mut Scan,
    ) -> Entry {
        let path = folder.join(name);
        let node = self.read_node(&path, stat, old, scan);
        let stamp = if node.is_kept() {
            Stamp::settled(stat)
        } else {
            self.unkept_stamp(folder, name, stat)
        };
        let differs = old.is_none_or(|old| {
            let stamp_moved = old.stamp != stamp && old.stamp != Stamp::DOUBTFUL;
            old.node != node || (node.is_opaque() && stamp_moved)
        });
        if differs && !scan.first {
            let before = old.map(|old| old.node.clone());
            scan.found.push(Difference { path, before, after: Some(node.clone()) });
        }
        Entry { stamp, node }
    }

    /// What is at a path. A file is read only if its stamp has moved.
    fn read_node(&mut self, path: &Path, stat: &Stat, old: Option<&Entry>, scan: &Scan) -> Node {
        let unkept = || Node::Unkept(Identity::of(path));
        let is_kept = match old {
            Some(old) => old.node.is_kept(),
            None => scan.visible.contains(path),
        };
        if !is_kept {
            return unkept();
        }
        let kind = stamp::kind(stat);
        if kind == FileType::Directory {
            return Node::Folder { mode: permissions(stat) };
        }
        if let Some(old) = old
            && old.stamp == Stamp::of(stat)
        {
            return old.node.clone();
        }
        match kind {
            FileType::Symlink => fs::read_link(path).log_err().map_or_else(unkept, Node::Link),
            FileType::RegularFile => {
                let object = match old.map(|old| &old.node) {
                    Some(Node::File { content: Content::Borrowed(object), .. }) => Some(&**object),
                    _ => scan.index.get(path).map(String::as_str),
                };
                Node::File { mode: permissions(stat), content: self.contents.hold(path, object) }
            }
            _ => unkept(),
        }
    }

    /// Notes that a node has gone, with all that was in it.
    fn forget(&mut self, path: PathBuf, node: Node, scan: &mut Scan) {
        if node.is_folder() {
            self.forget_folder(&path, scan);
        }
        scan.found.push(Difference { path, before: Some(node), after: None });
    }

    /// Notes that all that was in a folder has gone.
    fn forget_folder(&mut self, path: &Path, scan: &mut Scan) {
        let Some(folder) = self.folders.remove(path) else { return };
        for (name, entry) in folder.entries {
            self.forget(path.join(name), entry.node, scan);
        }
    }
}

/// The names in a folder. One that has gone has none.
fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    match fs::read_dir(folder) {
        Ok(entries) => Ok(entries.flatten().map(|entry| entry.file_name()).collect()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// The paths in a folder that git would not ignore, down to `depth` levels if that is given.
fn visible(folder: &Path, depth: Option<usize>) -> impl Iterator<Item = PathBuf> + use<> {
    // `.ignore` files are about searching.
    walk(folder)
        .ignore(false)
        .max_depth(depth)
        .build()
        .flatten()
        .take(MOST_ENTRIES)
        .map(ignore::DirEntry::into_path)
}
