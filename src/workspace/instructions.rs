//! AGENTS.md: the user's, then the project's from its root down to the workspace.

use std::fs;
use std::path::{Path, PathBuf};

use super::paths::real_path;
use crate::config::{files, project_root};
use crate::policy;
use crate::protocol::{Failure, Notice, Result};
use crate::text::t;

/// One file of instructions for the model.
pub struct Instructions {
    pub path: PathBuf,
    pub text: String,
}

/// The instructions that apply, the most general first, and a notice for each file that is skipped.
pub fn find(home: &Path, workspace: &Path) -> (Vec<Instructions>, Vec<Notice>) {
    let root = project_root(workspace);
    let mut folders: Vec<&Path> = workspace
        .ancestors()
        .take_while(|folder| folder.starts_with(&root))
        .chain([home])
        .collect();
    folders.reverse();
    let mut found = Vec::new();
    let mut notices = Vec::new();
    for folder in folders {
        let Some(path) = ["AGENTS.md", "CLAUDE.md"].iter().find_map(|name| any_case(folder, name))
        else {
            continue;
        };
        let read =
            if folder == home { files::read_text(&path) } else { read_confined(&path, &root) };
        match read {
            Ok(Some(text)) if !text.trim().is_empty() => found.push(Instructions { path, text }),
            Ok(_) => {}
            Err(failure) => notices.push(Notice::new("instructions_skipped", failure.message)),
        }
    }
    (found, notices)
}

/// The file of that name, in whatever letter case it was saved.
pub fn any_case(folder: &Path, name: &str) -> Option<PathBuf> {
    let exact = folder.join(name);
    if exact.symlink_metadata().is_ok() {
        return Some(exact);
    }
    fs::read_dir(folder)
        .ok()?
        .flatten()
        .find(|entry| entry.file_name().eq_ignore_ascii_case(name))
        .map(|entry| entry.path())
}

/// Reads a project's file that goes to the model unasked, and so may not be a link to anything
/// private: outside `root`, in `.git`, or secret.
pub fn read_confined(path: &Path, root: &Path) -> Result<Option<String>> {
    let real = real_path(path).map_err(|error| Failure::io(path, error))?;
    let is_private = match real.strip_prefix(root) {
        Ok(inside) => inside.iter().any(|part| part == ".git") || policy::is_secret(&real),
        Err(_) => true,
    };
    if is_private {
        return Err(Failure::settings(t!("instructions.links_out", path = path.display())));
    }
    files::read_text(&real)
}
