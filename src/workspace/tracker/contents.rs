//! Where the bytes of each covered file can be had once a command has overwritten it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::spool::Spool;
use super::tree::{Content, Uncovered};
use crate::protocol::{Blob, Hash};
use crate::sys::LogErr;
use crate::workspace::git::{self, Objects};
use crate::workspace::text_file::TextFile;

/// Holds files' bytes: by reference where git has them packed, and otherwise as copies.
pub struct Contents {
    scratch: PathBuf,
    pub spool: Spool,
    objects: Option<Objects>,
}

impl Contents {
    pub fn new(scratch: PathBuf) -> Self {
        Self { spool: Spool::new(scratch.clone()), scratch, objects: None }
    }

    /// Starts borrowing from this checkout. Leaves in `index` only the objects that can be borrowed.
    pub fn borrow_from(&mut self, checkout: &Path, index: &mut HashMap<PathBuf, String>) {
        self.objects = Objects::hold(checkout, &self.scratch, index).log_err();
        if self.objects.is_none() {
            index.clear();
        }
    }

    /// Secures a file's present bytes. `object` is the git object that may have them.
    pub fn hold(&mut self, path: &Path, object: Option<&str>) -> Result<Content, Uncovered> {
        let bytes = TextFile::read(path).log_err().flatten().ok_or(Uncovered::Beyond)?;
        // The index names the empty object for a file that git has only been told of.
        if let Some(object) = object
            && !bytes.is_empty()
            && git::holds(object, &bytes)
        {
            return Ok(Content::Borrowed(object.into()));
        }
        let hash = Hash::of(&bytes);
        self.spool.add(&hash, &bytes).log_err().ok_or(Uncovered::NoRoom)?;
        Ok(Content::Spooled(hash))
    }

    /// The bytes that `hold` secured, if they can still be had.
    pub fn fetch(&mut self, content: &Content) -> Option<Blob> {
        match content {
            Content::Borrowed(object) => self.objects.as_mut()?.read(object).map(Blob::new),
            Content::Spooled(hash) => {
                Some(Blob { hash: hash.clone(), bytes: self.spool.get(hash).log_err()? })
            }
        }
    }

    /// Ends the git process that `fetch` may have started.
    pub fn close_git(&mut self) {
        if let Some(objects) = &mut self.objects {
            objects.close_git();
        }
    }
}
