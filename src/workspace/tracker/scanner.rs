//! Keeping the remembered tree up to date, and noting what differs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use tokio_util::sync::CancellationToken;

use super::contents::Contents;
use super::coverage::{Usage, ignores_itself, irreplaceable, never_covered};
use super::record::{Keep, Recorded, Recorder, Watched};
use super::tree::{Content, Difference, Entry, Folder, Node, Tree, Uncovered};
use super::unchanged::{changed_folders, uncovered_stamp};
use crate::policy::is_secret;
use crate::sys::LogErr;
use crate::sys::{FileKind, Stat, files};
use crate::workspace::access::walk;
use crate::workspace::git;
use crate::workspace::paths::Workspace;
use crate::workspace::stamp::{Identity, Stamp};

/// A larger tree, such as a whole home folder, is not tracked.
const MOST_ENTRIES: usize = 500_000;
/// Folders below this many others are not looked into.
const DEEPEST: usize = 100;

/// Remembers the workspace, so as to tell what has changed in it.
pub struct Tracker {
    workspace: Workspace,
    /// elpis's own files, where they lie inside the workspace.
    own: Vec<PathBuf>,
    tree: Tree,
    contents: Contents,
    too_large: bool,
    /// When the last scan began.
    scanned_at: SystemTime,
    /// Files that there has been no room for since the last `settle`.
    without_room: Vec<PathBuf>,
    /// Every file that has been seen under a secret's name.
    secret_files: BTreeSet<PathBuf>,
}

/// Why the next command could do what cannot be undone.
pub enum Shortfall {
    TooLarge,
    NearlyFull,
    NoRoomFor(Vec<PathBuf>),
}

/// What a scan found since the one before, which began at `since`.
pub struct Findings {
    differences: Vec<Difference>,
    since: SystemTime,
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.differences.is_empty()
    }
}

/// What one scan works with.
#[derive(Default)]
struct Scan {
    /// Only the tree is brought up to date.
    is_silent: bool,
    /// The git object that can be borrowed for each file. Only the first scan asks.
    index: HashMap<PathBuf, String>,
    /// Paths that are not ignored, as far as has been asked.
    visible: HashSet<PathBuf>,
    ignored_usage: Usage,
    found: Vec<Difference>,
}

/// One name that a scan has come to.
struct Met<'a> {
    path: &'a Path,
    stat: &'a Stat,
    old: Option<&'a Entry>,
    ignored: bool,
    in_ignored_folder: bool,
}

impl Tracker {
    /// Each `.git` that the last scan saw.
    pub fn git_entries(&self) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for (path, folder) in &self.tree {
            if folder.entries.iter().any(|(name, _)| name == ".git") {
                found.push(path.join(".git"));
            }
        }
        found
    }

    /// A tracker that leaves out the paths in `own`, and keeps its copies under `scratch`.
    pub fn new(workspace: Workspace, own: Vec<PathBuf>, scratch: PathBuf) -> Self {
        Self {
            workspace,
            own,
            tree: Tree::new(),
            contents: Contents::new(scratch),
            too_large: false,
            scanned_at: SystemTime::now(),
            without_room: Vec::new(),
            secret_files: BTreeSet::new(),
        }
    }

    /// Makes the first scan, unless that has been made.
    pub fn warm_up(&mut self, stop: &CancellationToken) {
        if self.tree.is_empty() {
            self.settle(stop);
        }
    }

    /// Takes the workspace as it is now for the starting point, and frees the older copies.
    pub fn settle(&mut self, stop: &CancellationToken) {
        self.update(Scan { is_silent: true, ..Scan::default() }, stop);
        if self.contents.spool.has_grown() && self.free_old_copies() {
            self.without_room.clear();
            self.update(Scan { is_silent: true, ..Scan::default() }, stop);
        }
    }

    /// Each file that lacks room is named once.
    pub fn take_shortfall(&mut self) -> Option<Shortfall> {
        if self.too_large {
            Some(Shortfall::TooLarge)
        } else if !self.without_room.is_empty() {
            Some(Shortfall::NoRoomFor(std::mem::take(&mut self.without_room)))
        } else {
            self.contents.spool.is_nearly_full().then_some(Shortfall::NearlyFull)
        }
    }

    /// Some may have gone since.
    pub fn secret_files(&self) -> impl Iterator<Item = &Path> {
        self.secret_files.iter().map(PathBuf::as_path)
    }

    /// What is the user's and is not covered, as of the last scan.
    pub fn uncovered(&self) -> Vec<PathBuf> {
        if self.too_large { vec![self.workspace.root.clone()] } else { irreplaceable(&self.tree) }
    }

    /// Makes the first scan, if there has been none.
    pub fn is_too_large(&mut self, stop: &CancellationToken) -> bool {
        self.warm_up(stop);
        self.too_large
    }

    /// What changed since the last scan. `None` if the tree is not tracked.
    pub fn scan(&mut self, stop: &CancellationToken) -> Option<Findings> {
        let since = self.scanned_at;
        Some(Findings { differences: self.update(Scan::default(), stop)?, since })
    }

    /// The findings as the log keeps them. `keep` is given the contents that an undo needs.
    pub fn record(&mut self, findings: Findings, runs_mv: bool, keep: Keep) -> Recorded {
        let command = Watched { began: findings.since, runs_mv };
        let recorder = Recorder::new(&self.workspace, &mut self.contents, keep, command);
        recorder.record(findings.differences)
    }

    fn update(&mut self, mut scan: Scan, stop: &CancellationToken) -> Option<Vec<Difference>> {
        self.scanned_at = SystemTime::now();
        if self.too_large {
            return None;
        }
        if self.tree.is_empty() {
            return self.first_scan(stop);
        }
        let changed = changed_folders(&self.tree, &self.workspace.root);
        if !changed.is_empty() {
            scan.ignored_usage = Usage::of(&self.tree);
        }
        for folder in changed {
            // It may have gone with a folder above it.
            if let Some(known) = self.tree.get(&folder) {
                self.list(&folder, known.ignored, &mut scan);
            }
        }
        Some(scan.found)
    }

    fn first_scan(&mut self, stop: &CancellationToken) -> Option<Vec<Difference>> {
        let root = self.workspace.root.clone();
        let mut scan = Scan { is_silent: true, ..Scan::default() };
        scan.visible = visible(&root, DEEPEST).take_while(|_| !stop.is_cancelled()).collect();
        self.too_large = scan.visible.len() >= MOST_ENTRIES;
        if self.too_large || stop.is_cancelled() {
            return None;
        }
        if self.workspace.project.join(".git").exists() {
            scan.index = git::index(&root);
            // What git tracks counts, whatever the ignore files say.
            for path in scan.index.keys().flat_map(|path| path.ancestors()) {
                if !scan.visible.contains(path) {
                    scan.visible.insert(path.to_owned());
                }
            }
            self.contents.borrow_from(&root, &mut scan.index);
        }
        self.list(&root, false, &mut scan);
        Some(Vec::new())
    }

    /// Returns whether there is room now for files that had none. The next scan tries those again.
    fn free_old_copies(&mut self) -> bool {
        let mut in_use = HashSet::new();
        for (_, entry) in self.tree.values().flat_map(|folder| &folder.entries) {
            if let Node::File { content: Content::Spooled(hash), .. } = &entry.node {
                in_use.insert(hash);
            }
        }
        if self.contents.spool.keep_only(&in_use).log_err() != Some(true) {
            return false;
        }
        let mut will_retry = false;
        for (_, entry) in self.tree.values_mut().flat_map(|folder| &mut folder.entries) {
            if entry.node.uncovered() == Some(Uncovered::NoRoom) {
                entry.stamp = Stamp::DOUBTFUL;
                will_retry = true;
            }
        }
        will_retry
    }

    /// Brings one folder up to date, and all of any folder that is new in it.
    fn list(&mut self, folder: &Path, ignored: bool, scan: &mut Scan) {
        let stamp = files::stat(folder).map_or(Stamp::DOUBTFUL, |stat| Stamp::settled(&stat));
        // What cannot be looked at has not gone.
        let Some(names) = names_in(folder).log_err() else { return };
        let previous = self.tree.remove(folder);
        let is_new = previous.is_none();
        let mut known: HashMap<OsString, Entry> =
            previous.into_iter().flat_map(|previous| previous.entries).collect();
        // The ignore files have been asked about all that is in a new folder.
        let mut knows_visible = is_new || ignored;
        let mut entries = Vec::with_capacity(names.len());
        for name in names {
            let path = folder.join(&name);
            if self.own.contains(&path) {
                continue;
            }
            let Ok(stat) = files::stat(&path) else { continue };
            let old = known.remove(&name);
            if old.is_none() && !knows_visible {
                scan.visible.extend(visible(folder, 1));
                knows_visible = true;
            }
            let met = Met {
                path: &path,
                stat: &stat,
                old: old.as_ref(),
                ignored: old
                    .as_ref()
                    .map_or_else(|| !scan.visible.contains(&path), |old| old.ignored),
                in_ignored_folder: ignored,
            };
            let entry = self.compare(&met, scan);
            if entry.node.is_folder() && !self.tree.contains_key(&path) {
                if !is_new && !entry.ignored {
                    scan.visible.extend(visible(&path, DEEPEST));
                }
                self.list(&path, entry.ignored, scan);
            } else if !entry.node.is_folder() && old.is_some_and(|old| old.node.is_folder()) {
                self.forget_folder(&path, scan);
            }
            entries.push((name, entry));
        }
        for (name, entry) in known {
            self.forget(folder.join(name), entry, scan);
        }
        self.tree.insert(folder.to_owned(), Folder { stamp, entries, ignored });
    }

    /// One entry as it is now. If that is not as it was, the scan hears of it.
    fn compare(&mut self, met: &Met, scan: &mut Scan) -> Entry {
        let Met { path, stat, old, ignored, .. } = *met;
        let is_folder = stat.is_folder();
        let node = self.read_node(met, scan).unwrap_or_else(|why| Node::Uncovered {
            why,
            identity: Identity::of(path).unwrap_or_default(),
            is_folder,
        });
        let stamp = match node.uncovered() {
            Some(why) => uncovered_stamp(path, stat, why, &self.workspace.root),
            None => Stamp::settled(stat),
        };
        if old.is_none() && !is_folder && is_secret(path) {
            self.secret_files.insert(path.to_owned());
        }
        let size = if is_folder { 0 } else { stat.size };
        let entry = Entry { stamp, node, inode: stat.inode, size, ignored };
        let differs = old.is_none_or(|old| {
            // Only its stamp can tell of a change to what is not covered.
            old.node != entry.node || (old.node.uncovered().is_some() && old.stamp != stamp)
        });
        if differs && !scan.is_silent {
            let after = Some(entry.clone());
            scan.found.push(Difference { path: path.to_owned(), before: old.cloned(), after });
        }
        entry
    }

    /// What is at a path, or why that is not covered. A file is read only if its stamp has moved.
    fn read_node(&mut self, met: &Met, scan: &mut Scan) -> Result<Node, Uncovered> {
        let Met { path, stat, old, .. } = *met;
        if let Some(why) = never_covered(path.file_name().unwrap_or_default()) {
            return Err(why);
        }
        if stat.is_folder() {
            return self.read_folder(met, scan);
        }
        if let Some(old) = old
            && old.stamp == Stamp::of(stat)
        {
            return old.node.uncovered().map_or(Ok(old.node.clone()), Err);
        }
        let was_covered = old.is_some_and(|old| old.node.uncovered().is_none());
        if met.ignored
            && !was_covered
            && let Some(why) =
                scan.ignored_usage.refuses_file(path, stat.size, !met.in_ignored_folder)
        {
            return Err(why);
        }
        match stat.kind {
            FileKind::Link => fs::read_link(path).map(Node::Link).map_err(|_| Uncovered::Beyond),
            FileKind::File => self.read_file(met, scan),
            _ => Err(Uncovered::Beyond),
        }
    }

    fn read_folder(&self, met: &Met, scan: &mut Scan) -> Result<Node, Uncovered> {
        let folder = Node::Folder { mode: met.stat.mode };
        match met.old.map(|old| &old.node) {
            Some(Node::Folder { .. }) => return Ok(folder),
            // Or all that has long been in it would look new.
            Some(Node::Uncovered { why, identity, is_folder: true })
                if Identity::of(met.path).as_ref() == Some(identity) =>
            {
                return Err(*why);
            }
            _ => {}
        }
        let depth = met.path.iter().count() - self.workspace.root.iter().count();
        if depth >= DEEPEST {
            return Err(Uncovered::Beyond);
        }
        if met.ignored
            && let Some(why) = scan.ignored_usage.refuses_folder(met.path)
        {
            return Err(why);
        }
        Ok(folder)
    }

    fn read_file(&mut self, met: &Met, scan: &Scan) -> Result<Node, Uncovered> {
        let object = match met.old.map(|old| &old.node) {
            Some(Node::File { content: Content::Borrowed(object), .. }) => Some(&**object),
            _ => scan.index.get(met.path).map(String::as_str),
        };
        let content = self.contents.hold(met.path, object);
        if content == Err(Uncovered::NoRoom) {
            self.without_room.push(met.path.to_owned());
        }
        Ok(Node::File { mode: met.stat.mode, content: content? })
    }

    /// Notes that an entry has gone, with all that was in it.
    fn forget(&mut self, path: PathBuf, entry: Entry, scan: &mut Scan) {
        if entry.node.is_folder() {
            self.forget_folder(&path, scan);
        }
        if !scan.is_silent {
            scan.found.push(Difference { path, before: Some(entry), after: None });
        }
    }

    /// Notes that all that was in a folder has gone.
    fn forget_folder(&mut self, path: &Path, scan: &mut Scan) {
        let Some(folder) = self.tree.remove(path) else { return };
        for (name, entry) in folder.entries {
            self.forget(path.join(name), entry, scan);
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

/// The paths in a folder that git would not ignore, down to `depth` levels.
fn visible(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    // `.ignore` files are about searching.
    let entries = walk(folder).ignore(false).max_depth(Some(depth)).build().flatten();
    let is_hidden = |entry: &ignore::DirEntry| {
        entry.file_type().is_some_and(|kind| kind.is_dir()) && ignores_itself(entry.path())
    };
    entries
        .filter(move |entry| !is_hidden(entry))
        .take(MOST_ENTRIES)
        .map(ignore::DirEntry::into_path)
}
