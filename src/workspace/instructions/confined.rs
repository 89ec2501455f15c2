//! Finding and reading a project's file that goes to the model unasked.

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::files;
use crate::policy;
use crate::protocol::{Failure, Result};
use crate::text::t;
use crate::workspace::paths::real_path;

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

/// Reads a file unless it is a link to anything private: outside `root`, in `.git`, or secret.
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
