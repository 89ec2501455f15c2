//! The workspace as the tracker remembers it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::protocol::Hash;
use crate::workspace::stamp::{Identity, Stamp};

/// Every folder that is looked into, by its whole path.
pub type Tree = BTreeMap<PathBuf, Folder>;

/// A folder's own stamp, and its entries by name.
pub struct Folder {
    pub stamp: Stamp,
    pub entries: Vec<(OsString, Entry)>,
    pub ignored: bool,
}

/// One name in a folder, as it was when it was last looked at.
#[derive(Clone)]
pub struct Entry {
    pub stamp: Stamp,
    pub node: Node,
    pub inode: u64,
    pub size: u64,
    pub ignored: bool,
}

/// What is at a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    File {
        mode: Option<u32>,
        content: Content,
    },
    Link(PathBuf),
    Folder {
        mode: Option<u32>,
    },
    /// A change to it is noticed, and nothing of it is kept.
    Uncovered {
        why: Uncovered,
        identity: Identity,
        is_folder: bool,
    },
}

/// Where one file's bytes are held.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// In the git object with this id.
    Borrowed(Box<str>),
    /// Copied to the spool.
    Spooled(Hash),
}

/// Why something is not covered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Uncovered {
    /// It comes back by itself, and nobody would miss it.
    Cache,
    /// Dependencies, build output or a log.
    Generated,
    /// A `.git`.
    Repository,
    /// Over a limit, special or unreadable.
    Beyond,
    /// The spool had no room for it.
    NoRoom,
}

impl Node {
    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn uncovered(&self) -> Option<Uncovered> {
        if let Self::Uncovered { why, .. } = self { Some(*why) } else { None }
    }
}

/// A path, with what was there at the scan before and what is there at this one.
pub struct Difference {
    pub(super) path: PathBuf,
    pub(super) before: Option<Entry>,
    pub(super) after: Option<Entry>,
}
