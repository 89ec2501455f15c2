//! A worktree that holds the user's files as they are now, committed or not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use tokio_util::sync::CancellationToken;

use super::files::{Stored, as_text, folder_for, included, listed};
use crate::protocol::Hash;
use crate::sys::LockExt;
use crate::text;
use crate::workspace::git;
use crate::workspace::paths::Workspace;
use crate::workspace::tracker::is_disposable;

/// A larger checkout is not copied.
const MOST_BYTES: u64 = 1 << 30;
/// What is tracked, and what is not and is not ignored.
const VISIBLE: [&str; 3] = ["--cached", "--others", "--exclude-standard"];

/// git fails to add a worktree while another is half made.
static REGISTERING: Mutex<()> = Mutex::new(());

pub struct Copy {
    pub root: PathBuf,
    /// The folder in it that stands for the workspace.
    pub workspace: PathBuf,
    /// The root of the checkout that it is a copy of.
    pub origin: PathBuf,
    /// The content and the mode that each file was given.
    given: BTreeMap<PathBuf, (Hash, u32)>,
}

impl Copy {
    /// A worktree on no branch, which has the present commit in its index and no files yet.
    pub fn empty(home: &Path, workspace: &Workspace) -> io::Result<Self> {
        let origin = workspace.project.clone();
        if !origin.join(".git").exists() {
            return Err(io::Error::other("this is no git repository"));
        }
        let root = folder_for(home, &origin)?.join(format!("agent-{}", text::random_id(6)));
        let _only_one = REGISTERING.locked();
        git::output(
            &origin,
            &["worktree", "add", "-q", "--detach", "--no-checkout", as_text(&root)?],
        )?;
        git::output(&root, &["read-tree", "HEAD"])?;
        let inner = workspace.root.strip_prefix(&origin).unwrap_or(Path::new(""));
        let workspace = root.components().chain(inner.components()).collect();
        Ok(Self { root, workspace, origin, given: BTreeMap::new() })
    }

    /// Copies those of the origin's files that are wanted, by their relative paths.
    pub fn fill(
        &mut self,
        is_wanted: impl Fn(&Path) -> bool,
        cancel: &CancellationToken,
    ) -> io::Result<()> {
        let mut paths = BTreeSet::from_iter(listed(&self.origin, &VISIBLE)?);
        paths.extend(included(&self.origin)?);
        paths.retain(|path| is_wanted(path));
        let size_of = |path| self.origin.join(path).symlink_metadata().map_or(0, |file| file.len());
        if paths.iter().map(size_of).sum::<u64>() > MOST_BYTES {
            return Err(io::Error::other(format!("the files are over {}", text::size(MOST_BYTES))));
        }
        for path in paths {
            if cancel.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            if let Some(file) = Stored::read(&self.origin, &path)? {
                file.write(&self.root.join(&path))?;
                self.given.insert(path, (Hash::of(&file.bytes), file.mode));
            }
        }
        fs::create_dir_all(self.scratch())?;
        fs::create_dir_all(&self.workspace)
    }

    /// A folder for elpis's own files about the copy.
    pub fn scratch(&self) -> PathBuf {
        self.root.with_extension("undo")
    }

    /// Whether the path had this content when the copy was made. `None` stands for no file.
    pub fn was(&self, path: &Path, file: Option<&Stored>) -> bool {
        self.given.get(path).map(|(hash, _)| hash.clone()) == file.map(|file| Hash::of(&file.bytes))
    }

    pub fn mode_of(&self, path: &Path) -> Option<u32> {
        Some(self.given.get(path)?.1)
    }

    /// The files that differ from what the copy was given. Of those that git ignores, it looks
    /// only at the ones that were given, and at `also`.
    pub fn changed<'a>(&self, also: impl Iterator<Item = &'a PathBuf>) -> io::Result<Vec<PathBuf>> {
        let mut paths = BTreeSet::from_iter(listed(&self.root, &VISIBLE)?);
        paths.extend(self.given.keys().cloned());
        paths.extend(also.cloned());
        let is_same = |path: &PathBuf| {
            Stored::read(&self.root, path).is_ok_and(|file| {
                self.was(path, file.as_ref()) && self.mode_of(path) == file.map(|file| file.mode)
            })
        };
        Ok(paths.into_iter().filter(|path| !is_same(path)).collect())
    }

    /// The ignored files and folders that are new in it, and that someone might miss.
    pub fn new_ignored(&self) -> io::Result<Vec<PathBuf>> {
        let options = ["--others", "--ignored", "--exclude-standard", "--directory"];
        let all = listed(&self.root, &options)?;
        let is_worth_naming = |path: &&PathBuf| {
            // git also lists a folder that holds nothing but the others.
            let holds_another = all.iter().any(|other| other != *path && other.starts_with(path));
            let was_given = self.given.keys().any(|given| given.starts_with(path));
            !holds_another && !was_given && !is_disposable(&self.root.join(path))
        };
        Ok(all.iter().filter(is_worth_naming).cloned().collect())
    }

    pub fn remove_scratch(&self) {
        // A copy that could not be filled has none.
        _ = fs::remove_dir_all(self.scratch());
    }

    pub fn remove(&self) -> io::Result<()> {
        self.remove_scratch();
        let _only_one = REGISTERING.locked();
        git::output(&self.origin, &["worktree", "remove", "--force", as_text(&self.root)?])?;
        Ok(())
    }
}
