//! Taking back the hooks and settings that a command left where no mount guards them.
//!
//! A nested repository gets no mounts, since they would keep it from being moved or removed. Nor
//! does one that the command makes, or any on a system without namespaces.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::drafts::Drafts;
use super::folders::{follow_git_file, with_submodules, worktrees};
use super::settings::Sieve;
use crate::sys::Canonical;
use crate::sys::LogErr;
use crate::sys::sandbox::Sandbox;
use crate::sys::{FileKind, Moment, files};

const SETTINGS: [&str; 2] = ["config", "config.worktree"];
/// Added to the name of what is taken back. git passes over it, and the user can still read it.
const SET_ASIDE: &str = ".refused";
/// A larger file is known by its stamp, and cannot be put back.
const MAX_BYTES: u64 = 1 << 20;

/// What decided which programs git runs, before a command.
pub struct Audit {
    sieve: Sieve,
    sandbox: Sandbox,
    /// By the inode of the git folder, which may move, and the path in that folder.
    before: BTreeMap<(u64, PathBuf), Content>,
}

#[derive(PartialEq)]
enum Content {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
    Other { inode: u64, changed: Moment },
}

/// One file that decides which programs git runs.
struct Found {
    git: PathBuf,
    key: (u64, PathBuf),
    content: Content,
}

impl Audit {
    /// `entries` are the workspace's `.git` files and folders.
    pub fn begin(drafts: &Drafts, sandbox: Sandbox, entries: &[PathBuf]) -> Self {
        let found = survey(&sandbox, entries);
        let before = found.into_iter().map(|found| (found.key, found.content)).collect();
        Self { sieve: drafts.sieve.clone(), sandbox, before }
    }

    /// Takes back what is not harmless, and returns its names.
    pub fn finish(self, entries: &[PathBuf]) -> Vec<String> {
        let mut refused = Vec::new();
        for found in survey(&self.sandbox, entries) {
            let before = self.before.get(&found.key);
            if before != Some(&found.content) {
                refused.extend(self.take_back(&found, before).log_err().unwrap_or_default());
            }
        }
        refused
    }

    fn take_back(&self, found: &Found, before: Option<&Content>) -> io::Result<Vec<String>> {
        let name = &found.key.1;
        let path = found.git.join(name);
        let shown = path.strip_prefix(&self.sieve.workspace).unwrap_or(&path).display();
        if let Content::File { bytes, mode } = &found.content
            && SETTINGS.iter().any(|settings| name == Path::new(settings))
        {
            let old = match before {
                Some(Content::File { bytes, .. }) => bytes.as_slice(),
                Some(Content::Link(_) | Content::Other { .. }) | None => &[],
            };
            if let Some(sifted) = self.sieve.sift(&found.git, old, bytes, old).log_err() {
                if !sifted.refused.is_empty() {
                    set_aside(&path)?;
                    create(&path, &sifted.text, *mode)?;
                }
                return Ok(sifted.refused.iter().map(|key| format!("{key} ({shown})")).collect());
            }
        }
        set_aside(&path)?;
        match before {
            Some(Content::File { bytes, mode }) => create(&path, bytes, *mode)?,
            Some(Content::Link(target)) => files::symlink(target, &path)?,
            Some(Content::Other { .. }) | None => {}
        }
        Ok(vec![shown.to_string()])
    }
}

/// The files that matter, in each repository that the command can write to.
fn survey(sandbox: &Sandbox, entries: &[PathBuf]) -> Vec<Found> {
    let mut folders = Vec::new();
    for entry in BTreeSet::from_iter(entries) {
        let git = if entry.is_dir() { entry.canonical().ok() } else { follow_git_file(entry) };
        let Some(git) = git else { continue };
        folders.extend(follow_git_file(&git.join("commondir")));
        folders.push(git);
    }
    let mut all = BTreeSet::new();
    for git in with_submodules(folders) {
        all.extend(worktrees(&git));
        all.insert(git);
    }
    let mut found = Vec::new();
    for git in all {
        // A `.git` file can point at any folder.
        if git.join("HEAD").symlink_metadata().is_ok() {
            survey_folder(sandbox, &git, &mut found);
        }
    }
    found
}

fn survey_folder(sandbox: &Sandbox, git: &Path, found: &mut Vec<Found>) {
    let Ok(folder) = files::stat_of_target(git) else { return };
    let mut names = Vec::from(SETTINGS.map(PathBuf::from));
    let is_worktree = git.parent().is_some_and(|parent| parent.ends_with("worktrees"));
    let common = follow_git_file(&git.join("commondir"));
    if !is_worktree || common.as_deref() != git.ancestors().nth(2) {
        names.push("commondir".into());
    }
    let hooks = git.join("hooks");
    if hooks.is_symlink() {
        names.push("hooks".into());
    } else if sandbox.can_write(&hooks)
        && let Ok(entries) = hooks.read_dir()
    {
        for entry in entries.flatten() {
            // No hook has a dot in its name, and git's samples do.
            if !entry.file_name().as_encoded_bytes().contains(&b'.') {
                names.push(Path::new("hooks").join(entry.file_name()));
            }
        }
    }
    for name in names {
        let path = git.join(&name);
        if sandbox.can_write(&path)
            && let Some(content) = content_of(&path)
        {
            found.push(Found { git: git.to_owned(), key: (folder.inode, name), content });
        }
    }
}

fn content_of(path: &Path) -> Option<Content> {
    let found = files::stat(path).ok()?;
    if found.kind == FileKind::Link {
        return path.read_link().ok().map(Content::Link);
    }
    if found.kind == FileKind::File
        && found.size <= MAX_BYTES
        && let Ok(bytes) = fs::read(path)
    {
        return Some(Content::File { bytes, mode: found.mode.unwrap_or(0o644) & 0o777 });
    }
    Some(Content::Other { inode: found.inode, changed: found.changed })
}

fn set_aside(path: &Path) -> io::Result<()> {
    // The command may have closed the folder behind it, or taken the name.
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    if let Some(mode) = files::stat_of_target(folder)?.mode
        && mode & 0o200 == 0
    {
        files::set_mode(folder, mode | 0o200)?;
    }
    let mut aside = path.as_os_str().to_owned();
    aside.push(SET_ASIDE);
    if Path::new(&aside).symlink_metadata().is_ok() {
        aside.push(format!("-{:08x}", fastrand::u32(..)));
    }
    fs::rename(path, aside)
}

fn create(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    files::with_mode(mode).write(true).create_new(true).open(path)?.write_all(bytes)
}
