//! Where the bytes of each tracked file can be had once a command has overwritten it.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::git;
use crate::protocol::{Blob, Hash};
use crate::workspace::TextFile;

/// The most that is copied of files which git does not have.
const SPOOL_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// In the git object with this id.
    Borrowed(Box<str>),
    Spooled(Hash),
    /// Too large, or unreadable.
    Lost,
}

pub struct Contents {
    root: PathBuf,
    scratch: PathBuf,
    /// A file with no name, so that it goes when the process does.
    spool: Option<File>,
    used: u64,
    places: HashMap<Hash, (u64, usize)>,
    objects: Option<git::Objects>,
}

impl Contents {
    pub fn new(root: PathBuf, scratch: PathBuf) -> Self {
        Self { root, scratch, spool: None, used: 0, places: HashMap::new(), objects: None }
    }

    /// `object` is the git object that may hold the file.
    pub fn hold(&mut self, path: &Path, object: Option<&str>) -> Content {
        let Ok(Some(bytes)) = TextFile::read(path) else { return Content::Lost };
        match object.filter(|object| git::holds(object, &bytes)) {
            Some(object) => Content::Borrowed(object.into()),
            None => self.spool(Blob::new(bytes)).map_or(Content::Lost, Content::Spooled),
        }
    }

    fn spool(&mut self, Blob { hash, bytes }: Blob) -> Option<Hash> {
        if !self.places.contains_key(&hash) {
            if self.spool.is_none() {
                self.spool = tempfile::tempfile_in(&self.scratch).ok();
            }
            let spool = self.spool.as_ref().filter(|_| self.used < SPOOL_BYTES)?;
            // The log shares this disk, and must have room for what is copied here.
            let free = rustix::fs::fstatvfs(spool)
                .map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
            (bytes.len() as u64 * 4 < free.saturating_sub(self.used))
                .then(|| spool.write_all_at(&bytes, self.used))?
                .ok()?;
            self.places.insert(hash.clone(), (self.used, bytes.len()));
            self.used += bytes.len() as u64;
        }
        Some(hash)
    }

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
                self.spool.as_ref()?.read_exact_at(&mut bytes, offset).ok()?;
                Some(Blob { hash: hash.clone(), bytes })
            }
            Content::Lost => None,
        }
    }

    pub fn rest(&mut self) {
        self.objects = None;
    }
}
