//! Which folder under the user's home belongs to which project, and where its database is.
//!
//! Each checkout has a folder under `projects/` for its index and scratch files. The database is
//! the repository's: it is in the main checkout's folder, or with `ELPIS_STORE=workspace` in the
//! main checkout itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use crate::config::{Settings, files, linked_worktrees, project_root, repository_root};
use crate::protocol::{Hash, Result, StorePlace};
use crate::sys::FileKind;
use crate::sys::LogErr;
use crate::sys::files::{stat, stat_of_target};

const DATABASE: &str = "memory.db";
const MARKER: &str = "project.json";
/// How many characters of a project's name go into the name of its folder.
const LONGEST_NAME: usize = 40;

/// A project that has been worked in.
pub struct Project {
    pub root: PathBuf,
    pub database: PathBuf,
}

/// Where a repository's sessions and memories are.
pub(super) struct Location {
    pub database: PathBuf,
    /// The linked worktrees that have a database of their own, as elpis 0.1 gave them.
    pub unmerged: Vec<Project>,
}

/// The file that says whose a folder under `projects/` is.
#[derive(Serialize, Deserialize, PartialEq)]
struct Marker {
    root: String,
    /// The root's inode and birth time, which a rename keeps.
    identity: Option<(u64, u128)>,
}

impl Marker {
    fn of(root: &Path) -> Self {
        Self { root: root.display().to_string(), identity: Self::identity(root) }
    }

    fn identity(root: &Path) -> Option<(u64, u128)> {
        let created = fs::metadata(root).ok()?.created().ok();
        let born = created.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Some((stat_of_target(root).ok()?.inode, born.map_or(0, |age| age.as_nanos())))
    }

    fn read(folder: &Path) -> Option<Self> {
        let bytes = fs::read(folder.join(MARKER)).ok()?;
        serde_json::from_slice(&bytes).log_err()
    }

    fn was_renamed_to(&self, present: &Self) -> bool {
        self.identity == present.identity && !Path::new(&self.root).exists()
    }
}

/// The checkout's own folder under the home.
pub fn folder(settings: &Settings) -> Result<PathBuf> {
    claim_folder(&settings.home, &project_root(&settings.workspace))
}

/// Every project that has a database.
pub fn all(home: &Path) -> Vec<Project> {
    let mut projects = Vec::new();
    for (folder, marker) in markers(home) {
        let root = PathBuf::from(marker.root);
        let places = [folder.join(DATABASE), database_in_workspace(&root)];
        if let Some(database) = places.into_iter().find(|file| file.exists()) {
            projects.push(Project { root, database });
        }
    }
    projects
}

/// Where the workspace's database is, or will be.
pub fn database(settings: &Settings) -> PathBuf {
    database_of(settings, &repository_root(&project_root(&settings.workspace)))
}

fn database_of(settings: &Settings, root: &Path) -> PathBuf {
    match settings.store {
        StorePlace::Home => folder_for(&settings.home, root).join(DATABASE),
        StorePlace::Workspace => database_in_workspace(root),
    }
}

/// Finds the place of the workspace's database, and makes it ready for one.
pub(super) fn locate(settings: &Settings) -> Result<Location> {
    let checkout = project_root(&settings.workspace);
    let repository = repository_root(&checkout);
    claim_folder(&settings.home, &repository)?;
    if checkout != repository {
        // If the worktree has been moved, this brings along a database under its earlier name.
        claim_folder(&settings.home, &checkout)?;
    }
    if settings.store == StorePlace::Workspace {
        keep_out_of_git(&repository)?;
    }

    let database = database_of(settings, &repository);
    let mut unmerged = Vec::new();
    for root in linked_worktrees(&repository) {
        let own = database_of(settings, &root);
        // In a worktree that elpis has never run in, such a file came with the branch.
        if is_separate_file(&own, &database) && folder_for(&settings.home, &root).exists() {
            unmerged.push(Project { root, database: own });
        }
    }
    Ok(Location { database, unmerged })
}

/// Whether `file` exists in its own right. A merge empties it, so it must not be a link to the
/// repository's database, or to any other.
fn is_separate_file(file: &Path, database: &Path) -> bool {
    let Ok(found) = stat(file) else { return false };
    let is_linked = found.kind != FileKind::File || file.parent().is_some_and(Path::is_symlink);
    let is_same = stat_of_target(database).is_ok_and(|other| other.is_same_file(&found));
    !is_linked && !is_same
}

fn database_in_workspace(root: &Path) -> PathBuf {
    root.join(".elpis").join(DATABASE)
}

/// Has git ignore the database. Commands and tools in the same folder are meant to be committed.
fn keep_out_of_git(root: &Path) -> Result<()> {
    let ignore_file = root.join(".elpis/.gitignore");
    let patterns = files::read_text(&ignore_file)?.unwrap_or_default();
    if patterns.lines().any(|line| line == "/memory.db*") {
        return Ok(());
    }
    let extended = format!("{patterns}\n/memory.db*\n/locks/\n/.gitignore\n");
    files::write_private(&ignore_file, extended.trim_start())
}

/// Like `keep_out_of_git`, for a database that is back after it was removed, wherever it is.
pub(super) fn keep_out_of_git_again(database: &Path) -> Result<()> {
    match database.ancestors().nth(2) {
        Some(root) if database_in_workspace(root) == database => keep_out_of_git(root),
        Some(_) | None => Ok(()),
    }
}

fn folder_for(home: &Path, root: &Path) -> PathBuf {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().take(LONGEST_NAME).collect();
    let hash = Hash::of(root.as_os_str().as_encoded_bytes());
    home.join("projects").join(format!("{name}-{}", hash.short()))
}

/// Creates the folder for `root` and marks it. A renamed project takes its folder along.
fn claim_folder(home: &Path, root: &Path) -> Result<PathBuf> {
    let folder = folder_for(home, root);
    let marker = Marker::of(root);
    if !folder.exists()
        && let Some((earlier, _)) = markers(home).find(|(_, old)| old.was_renamed_to(&marker))
    {
        fs::rename(earlier, &folder).log_err();
    }
    if Marker::read(&folder).as_ref() != Some(&marker) {
        files::write_private(&folder.join(MARKER), serde_json::json!(marker).to_string())?;
    }
    Ok(folder)
}

/// Each folder under `projects/`, with its marker.
fn markers(home: &Path) -> impl Iterator<Item = (PathBuf, Marker)> {
    let entries = fs::read_dir(home.join("projects")).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let folder = entry.path();
        let marker = Marker::read(&folder)?;
        Some((folder, marker))
    })
}
