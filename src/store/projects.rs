//! Which folder under the user's home belongs to which project.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use crate::config::{Settings, files, project_root};
use crate::protocol::{Hash, Result, StorePlace};

const DATABASE: &str = "memory.db";
const MARKER: &str = "project.json";

#[derive(Serialize, Deserialize, PartialEq)]
struct Marker {
    root: String,
    /// The root's inode and birth time, which a rename keeps.
    identity: Option<(u64, u128)>,
}

impl Marker {
    fn of(root: &Path) -> Self {
        let identity = fs::metadata(root).ok().map(|folder| {
            let born = folder.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            (folder.ino(), born.map_or(0, |age| age.as_nanos()))
        });
        Self { root: root.display().to_string(), identity }
    }

    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(MARKER)).ok()?).ok()
    }
}

/// A project that has been worked in.
pub struct Project {
    pub root: PathBuf,
    pub database: PathBuf,
}

/// The project's own folder under the home. A renamed project takes its folder along.
pub fn folder(settings: &Settings) -> Result<PathBuf> {
    let root = project_root(&settings.workspace);
    let name: String =
        root.file_name().unwrap_or_default().to_string_lossy().chars().take(40).collect();
    let hash = Hash::of(root.as_os_str().as_encoded_bytes());
    let folder = settings.home.join("projects").join(format!("{name}-{}", hash.short()));
    let marker = Marker::of(&root);
    if !folder.exists() {
        let moved =
            |old: &Marker| old.identity == marker.identity && !Path::new(&old.root).exists();
        if let Some((earlier, _)) = markers(&settings.home).find(|(_, old)| moved(old)) {
            _ = fs::rename(earlier, &folder);
        }
    }
    if Marker::read(&folder).as_ref() != Some(&marker) {
        files::write_private(&folder.join(MARKER), serde_json::json!(marker).to_string())?;
    }
    Ok(folder)
}

pub(super) fn database(settings: &Settings) -> Result<PathBuf> {
    let own = folder(settings)?;
    if settings.store == StorePlace::Home {
        return Ok(own.join(DATABASE));
    }
    let local = project_root(&settings.workspace).join(".elpis");
    let ignore = local.join(".gitignore");
    let rules = files::read_text(&ignore)?.unwrap_or_default();
    if !rules.lines().any(|line| line == "/memory.db*") {
        // Commands and tools in the same folder are meant to be committed.
        files::write_private(
            &ignore,
            format!("{rules}\n/memory.db*\n/locks/\n/.gitignore\n").trim_start(),
        )?;
    }
    Ok(local.join(DATABASE))
}

pub fn all(home: &Path) -> Vec<Project> {
    let project = |(folder, marker): (PathBuf, Marker)| {
        let root = PathBuf::from(marker.root);
        let database = [folder.join(DATABASE), root.join(".elpis").join(DATABASE)]
            .into_iter()
            .find(|file| file.exists())?;
        Some(Project { root, database })
    };
    markers(home).filter_map(project).collect()
}

fn markers(home: &Path) -> impl Iterator<Item = (PathBuf, Marker)> {
    let folders = fs::read_dir(home.join("projects")).into_iter().flatten().flatten();
    folders.filter_map(|folder| Some((folder.path(), Marker::read(&folder.path())?)))
}
