//! Where worktrees lie, and the files that are carried into one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

use crate::config::{files, repository_root};
use crate::protocol::Hash;
use crate::sys;
use crate::sys::Canonical;
use crate::workspace::git;

/// Lists, as a `.gitignore` would, the ignored files that a new worktree gets too.
const INCLUDE_FILE: &str = ".worktreeinclude";

/// The folder of a repository's worktrees. It lies beside elpis's home, which commands cannot see.
pub fn folder_for(home: &Path, checkout: &Path) -> io::Result<PathBuf> {
    let repository = repository_root(checkout);
    let name = repository.file_name().unwrap_or_default().to_string_lossy();
    let hash = Hash::of(repository.as_os_str().as_encoded_bytes());
    let mut all = home.as_os_str().to_owned();
    all.push("-worktrees");
    let folder = Path::new(&all).join(format!("{name}-{}", &hash.short()[..6]));
    files::create_private_dir(&folder).map_err(|failure| io::Error::other(failure.message))?;
    folder.canonical()
}

/// The paths that `git ls-files` gives with these options.
pub fn listed(checkout: &Path, options: &[&str]) -> io::Result<Vec<PathBuf>> {
    let listing = git::output(checkout, &[&["ls-files", "-z"], options].concat())?;
    let paths = listing.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    Ok(paths.map(|path| path.to_path_lossy().into()).collect())
}

pub fn included(checkout: &Path) -> io::Result<Vec<PathBuf>> {
    let text = files::read_text(&checkout.join(INCLUDE_FILE));
    let Some(text) = text.map_err(|failure| io::Error::other(failure.message))? else {
        return Ok(Vec::new());
    };
    // git reads only UTF-8, and PowerShell writes UTF-16.
    let patterns = tempfile::NamedTempFile::new()?;
    fs::write(&patterns, text)?;
    let patterns = patterns.path().to_string_lossy();
    listed(checkout, &["--others", "--ignored", "--exclude-from", &patterns])
}

/// A file or a link, with all that a copy of it keeps.
#[derive(PartialEq)]
pub struct Stored {
    /// For a link, its target.
    pub bytes: Vec<u8>,
    /// As git has it: `0o644` or `0o755`.
    pub mode: u32,
    pub is_link: bool,
}

impl Stored {
    /// `None` if neither a file nor a link is there. It fails if a link leads to its folder.
    pub fn read(root: &Path, path: &Path) -> io::Result<Option<Self>> {
        let whole = root.join(path);
        if whole.ancestors().skip(1).take_while(|folder| *folder != root).any(Path::is_symlink) {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let Ok(metadata) = whole.symlink_metadata() else { return Ok(None) };
        let mode = if sys::files::stat(&whole)?.is_executable() { 0o755 } else { 0o644 };
        let bytes = if metadata.is_symlink() {
            fs::read_link(whole)?.into_os_string().into_encoded_bytes()
        } else if metadata.is_file() {
            fs::read(whole)?
        } else {
            return Ok(None);
        };
        Ok(Some(Self { bytes, mode, is_link: metadata.is_symlink() }))
    }

    pub(super) fn write(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        if self.is_link {
            return sys::files::symlink(&self.bytes.to_path_lossy(), path);
        }
        fs::write(path, &self.bytes)?;
        sys::files::set_mode(path, self.mode)
    }
}

/// A path as an argument of git's.
pub fn as_text(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or_else(|| io::ErrorKind::InvalidFilename.into())
}
