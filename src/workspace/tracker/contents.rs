//! Where the bytes of each tracked file can be had once a command has overwritten it.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::git;
use crate::protocol::{Blob, Hash};
use crate::sys::LogErr;
use crate::workspace::text_file::TextFile;

/// The most that is copied of files which git does not have.
const SPOOL_BYTES: u64 = 1 << 30;

/// Where one file's bytes are held.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// In the git object with this id.
    Borrowed(Box<str>),
    /// Copied to the spool.
    Spooled(Hash),
    /// Too large, or unreadable.
    Lost,
}

/// Holds files' bytes: by reference where git has them, and otherwise as copies in a spool file.
pub struct Contents {
    root: PathBuf,
    scratch: PathBuf,
    /// A file with no name, so that it goes when the process does.
    spool: Option<File>,
    used: u64,
    /// The offset and the length of each copy in the spool.
    places: HashMap<Hash, (u64, usize)>,
    objects: Option<git::Objects>,
}

impl Contents {
    pub fn new(root: PathBuf, scratch: PathBuf) -> Self {
        Self { root, scratch, spool: None, used: 0, places: HashMap::new(), objects: None }
    }

    /// Secures a file's present bytes. `object` is the git object that may have them.
    pub fn hold(&mut self, path: &Path, object: Option<&str>) -> Content {
        let Some(bytes) = TextFile::read(path).log_err().flatten() else { return Content::Lost };
        if let Some(object) = object
            && git::holds(object, &bytes)
        {
            return Content::Borrowed(object.into());
        }
        self.spool(Blob::new(bytes)).map_or(Content::Lost, Content::Spooled)
    }

    /// Copies the bytes to the spool, once. `None` if there is no room.
    fn spool(&mut self, Blob { hash, bytes }: Blob) -> Option<Hash> {
        if self.places.contains_key(&hash) {
            return Some(hash);
        }
        if self.spool.is_none() {
            self.spool = tempfile::tempfile_in(&self.scratch).log_err();
        }
        let spool = self.spool.as_ref()?;
        // The log shares this disk, and must have room for what is copied here.
        let needed = bytes.len() as u64 * 4;
        if self.used >= SPOOL_BYTES || needed >= free_bytes(spool).saturating_sub(self.used) {
            return None;
        }
        spool.write_all_at(&bytes, self.used).log_err()?;
        self.places.insert(hash.clone(), (self.used, bytes.len()));
        self.used += bytes.len() as u64;
        Some(hash)
    }

    /// The bytes that `hold` secured, if they can still be had.
    pub fn fetch(&mut self, content: &Content) -> Option<Blob> {
        match content {
            Content::Borrowed(object) => {
                if self.objects.is_none() {
                    self.objects = git::Objects::open(&self.root);
                }
                self.objects.as_mut()?.read(object).map(Blob::new)
            }
            Content::Spooled(hash) => {
                let (offset, length) = *self.places.get(hash)?;
                let mut bytes = vec![0; length];
                self.spool.as_ref()?.read_exact_at(&mut bytes, offset).log_err()?;
                Some(Blob { hash: hash.clone(), bytes })
            }
            Content::Lost => None,
        }
    }

    /// Ends the git process that `fetch` may have started.
    pub fn close_git(&mut self) {
        self.objects = None;
    }
}

/// The room on this file's disk, which is taken to be plenty if the system will not say.
fn free_bytes(file: &File) -> u64 {
    rustix::fs::fstatvfs(file).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}
