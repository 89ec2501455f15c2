//! The user's files: where a path really leads, and reading and writing them without damage.

pub mod diff;
pub mod edit;
pub mod instructions;
pub mod library;
pub mod lines;
pub mod outline;
pub mod patch;
pub mod state;
pub mod syntax;
mod text_file;
pub mod tracker;
pub mod write;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;

pub use text_file::TextFile;

use crate::config::{expand_home, project_root};

const MOST_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub struct Workspace {
    pub root: PathBuf,
    /// The root of its repository, if it has one. Sessions belong to that.
    pub project: PathBuf,
}

impl Workspace {
    pub fn new(root: PathBuf) -> Self {
        Self { project: project_root(&root), root }
    }

    /// A path as the log keeps it, so that it holds wherever in the project a session is resumed.
    pub fn logged(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.project).unwrap_or(path).to_owned()
    }

    /// Where a path leads once every link is followed. It need not exist.
    pub fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        real_path(&self.root.join(expand_home(path)))
    }

    /// Like `resolve`, but a link at the end is meant itself.
    pub fn resolve_entry(&self, path: &str) -> io::Result<PathBuf> {
        let joined = self.root.join(expand_home(path));
        match (joined.parent(), joined.file_name()) {
            (Some(folder), Some(name)) => Ok(real_path(folder)?.join(name)),
            _ => real_path(&joined),
        }
    }

    /// Relative if it is inside, otherwise in full.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            inside => inside.unwrap_or(path).display().to_string(),
        }
    }
}

pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let parts = |path: &Path| -> Vec<OsString> {
        path.components()
            .filter(|part| *part != Component::CurDir)
            .map(|part| part.as_os_str().to_owned())
            .collect()
    };
    let (mut real, mut pending, mut links) = (PathBuf::new(), VecDeque::from(parts(path)), 0);
    while let Some(part) = pending.pop_front() {
        if part == ".." {
            real.pop();
            continue;
        }
        real.push(part);
        if let Ok(target) = fs::read_link(&real) {
            links += 1;
            if links > MOST_LINKS {
                return Err(rustix::io::Errno::LOOP.into());
            }
            real.pop();
            parts(&target).into_iter().rev().for_each(|part| pending.push_front(part));
        }
    }
    Ok(real)
}

/// Opens a regular file. A FIFO or a device would block, or never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let kind = fs::metadata(path)?.file_type();
    if kind.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    if !kind.is_file() {
        return Err(io::Error::other("it is not a regular file (a FIFO, socket or device)"));
    }
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Walks hidden files too, but not `.git` or what ignore files exclude, with or without git.
pub fn walk(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    builder
        .hidden(false)
        .require_git(in_repository)
        .filter_entry(|entry| entry.file_name() != ".git");
    builder
}

/// Where a word of a command leads from this folder, as far as can be told.
pub fn resolve_word(folder: &Path, word: &str) -> PathBuf {
    let path = folder.join(crate::config::expand_home(word));
    real_path(&path).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn paths_resolve_through_links_even_to_what_does_not_exist() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let workspace = Workspace::new(top.join("work"));
        fs::create_dir_all(top.join("work/src")).unwrap();
        fs::create_dir_all(top.join("other/deep")).unwrap();
        symlink(top.join("other/deep"), top.join("work/out")).unwrap();
        symlink("../other/new", top.join("work/dangling")).unwrap();
        symlink("loop", top.join("work/loop")).unwrap();
        for (given, real) in [
            ("src/../a", "work/a"),
            ("out/../a", "other/a"),
            ("dangling", "other/new"),
            ("none/../out/x", "other/deep/x"),
        ] {
            assert_eq!(workspace.resolve(given).unwrap(), top.join(real), "{given}");
        }
        assert_eq!(workspace.resolve_entry("dangling").unwrap(), top.join("work/dangling"));
        assert!(workspace.resolve("loop").is_err());
    }
}
