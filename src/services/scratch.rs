//! A temporary folder for the files that elpis hands to sandboxed commands.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::sys::Canonical;
use crate::sys::files::{self, Folder};

const MAX_BYTES: u64 = 4 << 20;

/// The folder, which goes when this does. Commands can change anything in it and about it, so it
/// is reached through a descriptor, and no link in it is followed.
pub struct Scratch {
    folder: TempDir,
    path: PathBuf,
    opened: Folder,
}

impl Scratch {
    pub fn create() -> io::Result<Self> {
        // The dot keeps it from `rm -rf /tmp/*`.
        let folder = tempfile::Builder::new().prefix(".elpis-").tempdir()?;
        let path = folder.path().canonical()?;
        Ok(Self { opened: Folder::open(&path)?, path, folder })
    }

    /// Whether it is still where it was made.
    pub fn is_in_place(&self) -> bool {
        match (files::stat(self.folder.path()), self.opened.stat()) {
            (Ok(there), Ok(ours)) => there.is_same_file(&ours),
            _ => false,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        let file = self.opened.open_file(name).ok()?;
        let mut bytes = Vec::new();
        file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// Sees to it that the file holds these bytes, and returns its path.
    pub fn put(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        if self.read(name).as_deref() != Some(bytes) {
            let fresh = format!("{name}.new");
            self.remove(&fresh);
            self.opened.create_file(&fresh)?.write_all(bytes)?;
            self.opened.rename(&fresh, name)?;
        }
        Ok(self.path.join(name))
    }

    /// Returns the path of a symbolic link to the file.
    pub fn link_to(&self, name: &str) -> io::Result<PathBuf> {
        let link = format!("{name}.link");
        let target = self.path.join(name);
        if self.path.join(&link).read_link().ok().as_ref() != Some(&target) {
            self.remove(&link);
            self.opened.create_link(&link, &target)?;
        }
        Ok(self.path.join(link))
    }

    /// Removes the file, if there is one.
    pub fn remove(&self, name: &str) {
        _ = self.opened.remove(name);
    }
}
