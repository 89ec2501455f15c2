//! The stored sessions of one folder or of every project, each with the folder that it ran in.

use std::cmp::Reverse;
use std::path::PathBuf;

use crate::config::{Layers, Settings};
use crate::protocol::Result;
use crate::store::{SessionInfo, Store, projects};
use crate::sys::LogErr;

/// A stored session, and where to take it up.
pub struct Located {
    pub session: SessionInfo,
    pub folder: PathBuf,
}

/// Those of the workspace, the latest first. One whose folder is unknown or gone may be from there.
pub fn of_workspace(layers: &Layers) -> Result<Vec<Located>> {
    let sessions = Store::open(&Settings::resolve(layers)?)?.sessions()?;
    let mut found = locate(sessions, &layers.workspace);
    found.retain(|located| located.folder == layers.workspace);
    Ok(found)
}

/// Those of every project that can be read, the latest first.
pub fn of_all_projects(layers: &Layers) -> Result<Vec<Located>> {
    let settings = Settings::resolve(layers)?;
    let mut found = Vec::new();
    for project in projects::all(&settings.home) {
        let store = Store::open_at(project.database, settings.secrets.clone());
        if let Some(sessions) = store.and_then(|store| store.sessions()).log_err() {
            found.extend(locate(sessions, &project.root));
        }
    }
    found.sort_by_key(|located| Reverse(located.session.updated));
    Ok(found)
}

fn locate(sessions: Vec<SessionInfo>, fallback: &std::path::Path) -> Vec<Located> {
    let mut located = Vec::new();
    for session in sessions {
        let own = session.folder.clone().filter(|folder| folder.is_dir());
        located.push(Located { session, folder: own.unwrap_or_else(|| fallback.to_owned()) });
    }
    located
}
