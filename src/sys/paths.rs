//! How this system spells paths.

use std::io;
use std::path::{Path, PathBuf};

#[cfg(unix)]
use super::unix::files;
#[cfg(windows)]
use super::windows::files;

/// In place of `canonicalize`, whose result on Windows neither people nor git can use.
pub trait Canonical {
    fn canonical(&self) -> io::Result<PathBuf>;
}

impl Canonical for Path {
    fn canonical(&self) -> io::Result<PathBuf> {
        super::spelling::canonical(self)
    }
}

/// Whether names in this folder that differ only in letter case lead to the same file.
pub fn ignores_case(folder: &Path) -> bool {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let Ok(name) = entry.file_name().into_string() else { continue };
        let mut other = name.to_ascii_uppercase();
        if other == name {
            other = name.to_ascii_lowercase();
        }
        if other != name
            && let Ok(found) = files::stat(&entry.path())
        {
            return files::stat(&folder.join(other)).is_ok_and(|twin| twin.is_same_file(&found));
        }
    }
    // With no name to try, the system's habit is the best guess.
    cfg!(any(windows, target_os = "macos"))
}
