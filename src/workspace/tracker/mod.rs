//! Finding out what a command did to the workspace, with or without git.
//!
//! The tree is held in memory with a stamp for each entry. A scan compares stamps, in parallel,
//! and lists again only the folders where one differs. Whether an entry is ignored is decided when
//! it is first seen, so a change to `.gitignore` never makes an old file look new.

mod contents;
mod git;
mod stamp;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, thread};

use contents::{Content, Contents};
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
use stamp::Identity;
pub use stamp::Stamp;
use tokio_util::sync::CancellationToken;

use super::Workspace;
use crate::protocol::{Blob, Change, Changes, State};

/// A larger tree, such as a whole home folder, is not tracked.
const MOST_ENTRIES: usize = 500_000;
const FOLDERS_A_THREAD: usize = 32;
/// Asking takes as long as scanning a small tree.
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

#[derive(Clone, Debug, PartialEq)]
enum Node {
    File {
        mode: u32,
        content: Content,
    },
    Link(PathBuf),
    Folder {
        mode: u32,
    },
    /// Ignored or special: a change is noticed, and nothing is kept.
    Unkept(Identity),
}

impl Node {
    fn is_kept(&self) -> bool {
        !matches!(self, Self::Unkept(_))
    }
}

struct Folder {
    stamp: Stamp,
    entries: Vec<(OsString, Stamp, Node)>,
}

/// A path, and what was there before and is there now.
pub struct Difference(PathBuf, Option<Node>, Option<Node>);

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
    index: HashMap<PathBuf, String>,
    /// Paths that are not ignored, as far as has been asked.
    visible: HashSet<PathBuf>,
    found: Vec<Difference>,
}

impl Tracker {
    pub fn new(workspace: Workspace, own: Vec<PathBuf>, scratch: PathBuf) -> Self {
        Self {
            contents: Contents::new(workspace.root.clone(), scratch),
            workspace,
            own,
            folders: BTreeMap::new(),
            too_large: false,
        }
    }

    /// What changed since the last scan. `None` if the tree is too large, or the first scan was stopped.
    pub fn scan(&mut self, stop: &CancellationToken) -> Option<Vec<Difference>> {
        let (root, mut scan) = (
            self.workspace.root.clone(),
            Scan { first: self.folders.is_empty(), ..Scan::default() },
        );
        if scan.first && !self.too_large {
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
        } else {
            for folder in self.changed_folders() {
                if self.folders.contains_key(&folder) {
                    self.list(&folder, &mut scan);
                }
            }
        }
        (!self.too_large).then_some(scan.found)
    }

    fn changed_folders(&self) -> Vec<PathBuf> {
        let folders: Vec<(&PathBuf, &Folder)> = self.folders.iter().collect();
        let threads = folders.len().div_ceil(FOLDERS_A_THREAD).min(*CORES).clamp(1, 8);
        let share = |first: usize| -> Vec<PathBuf> {
            let mine = folders.iter().skip(first).step_by(threads);
            mine.filter(|(path, folder)| !self.is_unchanged(path, folder))
                .map(|(path, _)| (*path).clone())
                .collect()
        };
        let mut changed = thread::scope(|scope| {
            let others: Vec<_> =
                (1..threads).map(|first| scope.spawn(move || share(first))).collect();
            share(0)
                .into_iter()
                .chain(others.into_iter().flat_map(|other| other.join().unwrap_or_default()))
                .collect::<Vec<_>>()
        });
        changed.sort();
        changed
    }

    fn is_unchanged(&self, path: &Path, folder: &Folder) -> bool {
        let Ok(opened) = rustix::fs::open(
            path,
            OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
            Mode::empty(),
        ) else {
            return false;
        };
        let same = |(name, stamp, node): &(OsString, Stamp, Node)| {
            rustix::fs::statat(&opened, name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(
                |stat| match node {
                    Node::Folder { mode } => {
                        stamp::kind(&stat) == FileType::Directory && permissions(&stat) == *mode
                    }
                    Node::Unkept(_) => self.unkept_stamp(path, name, &stat) == *stamp,
                    _ => Stamp::of(&stat) == *stamp,
                },
            )
        };
        rustix::fs::fstat(&opened).is_ok_and(|stat| Stamp::of(&stat) == folder.stamp)
            && folder.entries.iter().all(same)
    }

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
        let names: Vec<OsString> = match fs::read_dir(folder) {
            Ok(entries) => entries.flatten().map(|entry| entry.file_name()).collect(),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            // What cannot be looked at has not gone.
            Err(_) => return,
        };
        let known = self.folders.remove(folder);
        let (is_new, mut asked) = (known.is_none(), false);
        let mut known: HashMap<OsString, (Stamp, Node)> = known
            .into_iter()
            .flat_map(|known| known.entries)
            .map(|(name, stamp, node)| (name, (stamp, node)))
            .collect();
        let mut entries = Vec::with_capacity(names.len());
        for name in names {
            let path = folder.join(&name);
            let is_own = name == ".git" || self.own.contains(&path);
            let Some(stat) = rustix::fs::lstat(&path).ok().filter(|_| !is_own) else { continue };
            let old = known.remove(&name);
            if old.is_none() && !is_new && !std::mem::replace(&mut asked, true) {
                scan.visible.extend(visible(folder, Some(1)));
            }
            let (stamp, node) = self.compare(folder, &name, &stat, old.as_ref(), scan);
            if !matches!(node, Node::Folder { .. }) {
                self.forget(&path, old.as_ref().map(|(_, node)| node), scan);
            } else if !self.folders.contains_key(&path) {
                if !is_new {
                    scan.visible.extend(visible(&path, None));
                }
                self.list(&path, scan);
            }
            entries.push((name, stamp, node));
        }
        for (name, (_, node)) in known {
            self.forget(&folder.join(&name), Some(&node), scan);
            scan.found.push(Difference(folder.join(name), Some(node), None));
        }
        self.folders.insert(folder.to_owned(), Folder { stamp, entries });
    }

    /// One entry as it is now. If that is not as it was, the scan hears of it.
    fn compare(
        &mut self,
        folder: &Path,
        name: &OsString,
        stat: &Stat,
        old: Option<&(Stamp, Node)>,
        scan: &mut Scan,
    ) -> (Stamp, Node) {
        let path = folder.join(name);
        let node = self.look(&path, stat, old, scan);
        let stamp = if node.is_kept() {
            Stamp::settled(stat)
        } else {
            self.unkept_stamp(folder, name, stat)
        };
        let opaque = matches!(node, Node::Unkept(_) | Node::File { content: Content::Lost, .. });
        let differs = old.is_none_or(|(old_stamp, old_node)| {
            *old_node != node || (opaque && ![Stamp::DOUBTFUL, stamp].contains(old_stamp))
        });
        if differs && !scan.first {
            scan.found.push(Difference(
                path,
                old.map(|(_, node)| node.clone()),
                Some(node.clone()),
            ));
        }
        (stamp, node)
    }

    fn look(&mut self, path: &Path, stat: &Stat, old: Option<&(Stamp, Node)>, scan: &Scan) -> Node {
        let kept = old.map_or_else(|| scan.visible.contains(path), |(_, node)| node.is_kept());
        let unkept = || Node::Unkept(Identity::of(path));
        match (stamp::kind(stat), old) {
            _ if !kept => unkept(),
            (FileType::Directory, _) => Node::Folder { mode: permissions(stat) },
            (_, Some((stamp, node))) if *stamp == Stamp::of(stat) => node.clone(),
            (FileType::Symlink, _) => fs::read_link(path).map_or_else(|_| unkept(), Node::Link),
            (FileType::RegularFile, _) => {
                let object = match old {
                    Some((_, Node::File { content: Content::Borrowed(object), .. })) => {
                        Some(&**object)
                    }
                    _ => scan.index.get(path).map(String::as_str),
                };
                Node::File { mode: permissions(stat), content: self.contents.hold(path, object) }
            }
            _ => unkept(),
        }
    }

    /// Where there was a folder, all that was in it has gone.
    fn forget(&mut self, path: &Path, was: Option<&Node>, scan: &mut Scan) {
        let folder = was
            .filter(|node| matches!(node, Node::Folder { .. }))
            .and_then(|_| self.folders.remove(path));
        for (name, _, node) in folder.into_iter().flat_map(|folder| folder.entries) {
            self.forget(&path.join(&name), Some(&node), scan);
            scan.found.push(Difference(path.join(name), Some(node), None));
        }
    }

    /// The differences as the log keeps them. `keep` is given each content that an undo needs,
    /// and a file that it cannot store, as on a full disk, is named as missed.
    pub fn record(
        &mut self,
        mut found: Vec<Difference>,
        mut keep: impl FnMut(&Blob) -> bool,
    ) -> Changes {
        let mut changes = Changes { by_command: true, ..Changes::default() };
        found.sort_by(|a, b| a.0.cmp(&b.0));
        let moved = moved_into_view(&found);
        for Difference(path, before, after) in found {
            if moved.iter().any(|place| path.starts_with(place)) {
                changes.missed.extend(moved.contains(&path).then(|| self.workspace.show(&path)));
                continue;
            }
            // A new file is undone by removing it, so only its hash is needed.
            let is_new = before.is_none();
            let mut state = |node: Option<Node>| -> Option<Option<State>> {
                match node {
                    None => Some(None),
                    Some(Node::Unkept(_)) => None,
                    Some(Node::Link(target)) => Some(Some(State::Link { target })),
                    Some(Node::Folder { mode }) => Some(Some(State::Folder { mode: Some(mode) })),
                    Some(Node::File { mode, content: Content::Spooled(hash) }) if is_new => {
                        Some(Some(State::File { hash, mode: Some(mode) }))
                    }
                    Some(Node::File { mode, content }) => self
                        .contents
                        .fetch(&content)
                        .filter(&mut keep)
                        .map(|blob| Some(State::File { hash: blob.hash, mode: Some(mode) })),
                }
            };
            match (state(before), state(after)) {
                (Some(before), Some(after)) => {
                    changes.files.push(Change { path: self.workspace.logged(&path), before, after })
                }
                _ => changes.missed.push(self.workspace.show(&path)),
            }
        }
        self.contents.rest();
        changes
    }
}

/// The new names of what was ignored under its old one. An undo must not remove the only copy.
fn moved_into_view(found: &[Difference]) -> Vec<PathBuf> {
    let left: HashSet<&Identity> = found
        .iter()
        .filter_map(|difference| match difference {
            Difference(_, Some(Node::Unkept(identity)), None) => Some(identity),
            _ => None,
        })
        .collect();
    let arrivals =
        found.iter().filter(|Difference(_, before, _)| before.is_none() && !left.is_empty());
    arrivals
        .map(|Difference(path, ..)| path)
        .filter(|path| left.contains(&Identity::of(path)))
        .cloned()
        .collect()
}

fn visible(folder: &Path, depth: Option<usize>) -> impl Iterator<Item = PathBuf> + use<> {
    // `.ignore` files are about searching.
    super::walk(folder)
        .ignore(false)
        .max_depth(depth)
        .build()
        .flatten()
        .take(MOST_ENTRIES)
        .map(ignore::DirEntry::into_path)
}

fn permissions(stat: &Stat) -> u32 {
    (u64::from(stat.st_mode) & 0o7777) as u32
}
