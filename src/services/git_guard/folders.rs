//! Where git keeps a project's files.

use std::path::{Path, PathBuf};

use crate::config::files;
use crate::sys::Canonical;

/// How many folders deep a submodule is looked for.
const MAX_DEPTH: usize = 16;

/// Where git writes. A `.git` file is followed only to a worktree that points back, or to a
/// submodule of a repository around it, since a repository could point it anywhere.
pub fn git_folders(project: &Path) -> Vec<PathBuf> {
    let entry = project.join(".git");
    if entry.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return vec![entry];
    }
    let Some(own) = follow_git_file(&entry) else { return Vec::new() };
    if let Some(worktrees) = own.parent()
        && worktrees.ends_with("worktrees")
        && let Some(common) = worktrees.parent()
        && follow_git_file(&own.join("gitdir")) == Some(entry)
    {
        return vec![common.to_owned(), own];
    }
    let mut outer_folders = project.ancestors().skip(1);
    if outer_folders.any(|outer| own.starts_with(outer.join(".git/modules"))) {
        return vec![own];
    }
    Vec::new()
}

pub fn follow_git_file(file: &Path) -> Option<PathBuf> {
    let text = files::read_text(file).ok()??;
    file.parent()?.join(text.trim().trim_start_matches("gitdir: ")).canonical().ok()
}

/// These git folders, and those of their submodules at any depth.
pub fn with_submodules(folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut all = folders.clone();
    for git in folders {
        add_submodules(&git.join("modules"), MAX_DEPTH, &mut all);
    }
    all
}

fn add_submodules(folder: &Path, depth: usize, all: &mut Vec<PathBuf>) {
    if depth == 0 {
        return;
    }
    for inner in subfolders(folder) {
        if inner.join("HEAD").is_file() {
            add_submodules(&inner.join("modules"), depth - 1, all);
            all.push(inner);
        } else {
            add_submodules(&inner, depth - 1, all);
        }
    }
}

/// The folders in which a repository keeps the HEAD and the index of its other worktrees.
pub fn worktrees(git: &Path) -> Vec<PathBuf> {
    subfolders(&git.join("worktrees"))
}

/// Those of them whose checkout lies in a hidden place, so that git would take it to be gone.
pub fn worktrees_under(git: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let mut found = worktrees(git);
    found.retain(|own| {
        follow_git_file(&own.join("gitdir"))
            .is_some_and(|pointer| hidden.iter().any(|place| pointer.starts_with(place)))
    });
    found
}

/// No link is followed, since a command could have made it.
fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    if folder.symlink_metadata().is_ok_and(|itself| itself.is_dir())
        && let Ok(entries) = folder.read_dir()
    {
        for entry in entries.flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.push(entry.path());
            }
        }
    }
    found
}
