//! The places on this machine that a sandbox has to know of.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::config::Settings;
use crate::policy::AGENT_SETTINGS;
use crate::store::projects;
use crate::sys::Canonical;
use crate::workspace::{Workspace, real_path};

/// Where programs keep their logins, under the user's home.
const CREDENTIALS: [&str; 27] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker/config.json",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".git-credentials",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".npmrc",
    ".cargo/credentials.toml",
    ".cargo/credentials",
    ".password-store",
    ".local/share/keyrings",
    "Library/Keychains",
    "AppData/Roaming/GitHub CLI",
    "AppData/Roaming/gcloud",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".codex",
    ".claude/.credentials.json",
    ".gemini",
    ".elpis",
];

pub fn credentials() -> Vec<PathBuf> {
    match std::env::home_dir() {
        Some(home) => CREDENTIALS.iter().map(|store| home.join(store)).collect(),
        None => Vec::new(),
    }
}

/// elpis's own files: its home first, then a store that lies elsewhere, and the settings files.
pub fn own_paths(settings: &Settings) -> Vec<PathBuf> {
    let mut own = vec![settings.home.canonical().unwrap_or_else(|_| settings.home.clone())];
    let database = projects::database(settings);
    if !database.starts_with(&settings.home) {
        for suffix in ["", "-wal", "-shm"] {
            own.push(format!("{}{suffix}", database.display()).into());
        }
        own.push(database.with_file_name("locks"));
    }
    own.extend_from_slice(&settings.files);
    own.extend_from_slice(&settings.closed);
    own
}

/// Where those of other agents' settings are that a link leads to.
pub fn linked_settings(workspace: &Workspace) -> Vec<PathBuf> {
    let mut linked = Vec::new();
    for base in BTreeSet::from([&workspace.project, &workspace.root]) {
        for group in AGENT_SETTINGS.chunk_by(|one, other| top_of(one) == top_of(other)) {
            let Ok(top) = base.join(top_of(group[0])).symlink_metadata() else { continue };
            for name in group {
                let path = base.join(name);
                if top.is_symlink() || path.is_symlink() {
                    linked.extend(real_path(&path));
                }
            }
        }
    }
    linked
}

/// The file or folder at the top of a path.
fn top_of(name: &str) -> &str {
    name.split('/').next().unwrap_or(name)
}

/// Those of the paths that exist, each once and with its links followed.
pub fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let real: BTreeSet<PathBuf> =
        paths.into_iter().filter_map(|path| path.canonical().ok()).collect();
    real.into_iter().collect()
}

/// All of `path`, but for the way to the workspace if that lies inside.
pub fn all_but_workspace(path: PathBuf, workspace: &Path) -> Vec<PathBuf> {
    if !workspace.starts_with(&path) {
        return vec![path];
    }
    let mut parts = Vec::new();
    if path != workspace
        && let Ok(entries) = path.read_dir()
    {
        for entry in entries.flatten() {
            parts.extend(all_but_workspace(entry.path(), workspace));
        }
    }
    parts
}
