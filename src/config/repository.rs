//! Which checkout a folder is in, and which repository a checkout belongs to.
//!
//! A checkout is one working tree. Paths, undo and the search index are its own. A repository has a
//! main checkout and any number of linked worktrees, which share rules, trust, memories and
//! sessions. All of this is read from git's files, since starting git would slow every start.

use std::fs;
use std::path::{Path, PathBuf};

use super::files;
use crate::sys::Canonical;

/// The root of the checkout that holds this folder, or else the folder.
pub fn project_root(workspace: &Path) -> PathBuf {
    let root = workspace.ancestors().find(|folder| folder.join(".git").exists());
    root.unwrap_or(workspace).to_owned()
}

/// The folder that stands for a checkout's repository: the root of its main checkout, or the git
/// folder if it has none, as when it is bare. Anything but a linked worktree stands for itself.
pub fn repository_root(checkout: &Path) -> PathBuf {
    match shared_git_folder(checkout) {
        Some(shared) => main_checkout(&shared).unwrap_or(shared),
        None => checkout.to_owned(),
    }
}

/// For a linked worktree that has no local settings for Claude Code, those of the main checkout.
/// git ignores that file, so a worktree does not get it.
pub fn local_settings_elsewhere(workspace: &Path) -> Option<PathBuf> {
    const NAME: &str = ".claude/settings.local.json";
    let checkout = project_root(workspace);
    let repository = repository_root(&checkout);
    (repository != checkout && !checkout.join(NAME).exists()).then(|| repository.join(NAME))
}

/// The branch that a checkout is on, or else the start of its commit.
pub fn branch_of(checkout: &Path) -> Option<String> {
    let head = files::read_text(&git_folder(checkout)?.join("HEAD")).ok()??;
    match head.trim().strip_prefix("ref: refs/heads/") {
        // A repository with a reftable keeps its real HEAD there.
        Some(".invalid") => None,
        Some(branch) => Some(branch.to_owned()),
        None => Some(head.chars().take(7).collect()),
    }
}

/// The roots of a repository's linked worktrees that still exist.
pub fn linked_worktrees(repository: &Path) -> Vec<PathBuf> {
    let shared = git_folder(repository).unwrap_or_else(|| repository.to_owned());
    let Ok(records) = fs::read_dir(shared.join("worktrees")) else { return Vec::new() };
    let mut roots = Vec::new();
    for record in records.flatten() {
        if let Some(link) = follow(&record.path().join("gitdir"), "")
            && let Some(root) = link.parent()
            && shared_git_folder(root).as_ref() == Some(&shared)
        {
            roots.push(root.to_owned());
        }
    }
    roots.sort();
    roots
}

/// The git folder that a linked worktree shares with the rest of its repository.
///
/// A worktree's `.git` file names `SHARED/worktrees/NAME`. Any folder could say that, and so claim
/// another project's trust and rules, so it counts only if the record there points back.
fn shared_git_folder(checkout: &Path) -> Option<PathBuf> {
    let link = checkout.join(".git");
    let record = follow(&link, "gitdir:")?;
    let records = record.parent()?;
    let shared = records.parent()?;
    let is_record = records.ends_with("worktrees")
        && shared.join("HEAD").is_file()
        && shared.join("objects").is_dir();
    if !is_record || follow(&record.join("gitdir"), "")? != link {
        return None;
    }
    Some(shared.to_owned())
}

/// The checkout whose own git folder this is: the folder around it, or the one that a submodule's
/// `core.worktree` names.
fn main_checkout(shared: &Path) -> Option<PathBuf> {
    let is_owner = |checkout: &Path| git_folder(checkout).as_deref() == Some(shared);
    let around = shared.parent()?;
    if is_owner(around) {
        return Some(around.to_owned());
    }
    let config = files::read_text(&shared.join("config")).ok()??;
    let named = config.lines().find_map(|line| line.trim().strip_prefix("worktree = "))?;
    let checkout = shared.join(named.trim_matches('"')).canonical().ok()?;
    is_owner(&checkout).then_some(checkout)
}

/// A checkout's `.git` folder, or the folder that its `.git` file names.
fn git_folder(checkout: &Path) -> Option<PathBuf> {
    let entry = checkout.join(".git");
    if entry.is_dir() { entry.canonical().ok() } else { follow(&entry, "gitdir:") }
}

/// The real path that a file of git's names after `prefix`, which may be relative to that file.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = files::read_text(file).ok()??;
    let named = text.strip_prefix(prefix)?.trim();
    file.parent()?.join(named).canonical().ok()
}
