//! The workspace's folder, and where a path from it really leads.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::config::{expand_home, project_root};
use crate::sys::files;
use crate::text;

const MOST_LINKS: usize = 40;

/// The folder that elpis works in, from which relative paths start.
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
            (Some(folder), Some(name)) => {
                let entry = real_path(folder)?.join(name);
                Ok(if entry.is_symlink() { entry } else { files::as_spelled_on_disk(entry) })
            }
            _ => real_path(&joined),
        }
    }

    /// A path as the user and the model see it: relative if it is inside, otherwise in full.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            inside => text::slashed(inside.unwrap_or(path)),
        }
    }
}

/// The path with every link followed. Unlike with `canonicalize`, it need not exist.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    if crate::sys::is_direct(path) {
        return Ok(path.components().collect());
    }
    let mut real = PathBuf::new();
    let mut pending = reversed_parts(path);
    let mut links = 0;
    while let Some(part) = pending.pop() {
        if part == ".." {
            real.pop();
            continue;
        }
        real.push(part);
        if let Ok(target) = fs::read_link(&real) {
            links += 1;
            if links > MOST_LINKS {
                return Err(files::too_many_links());
            }
            real.pop();
            pending.extend(reversed_parts(&target));
        }
    }
    Ok(files::as_spelled_on_disk(real))
}

/// The parts of a path as a stack, with the first on top.
fn reversed_parts(path: &Path) -> Vec<OsString> {
    let parts = path.components().rev().filter(|part| *part != Component::CurDir);
    parts.map(|part| part.as_os_str().to_owned()).collect()
}

/// Where a word of a command leads from this folder, as far as can be told.
pub fn resolve_word(folder: &Path, word: &str) -> PathBuf {
    let path = folder.join(expand_home(word));
    real_path(&path).unwrap_or(path)
}

#[cfg(all(test, unix))]
mod tests {

    use std::os::unix::fs::symlink;

    use super::*;
    use crate::sys::Canonical;

    #[test]
    fn paths_resolve_through_links_even_to_what_does_not_exist() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonical().unwrap();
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
