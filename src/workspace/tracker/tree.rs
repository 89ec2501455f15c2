//! The workspace as the tracker remembers it.

use std::ffi::OsString;
use std::path::PathBuf;

use super::contents::Content;
use super::stamp::{Identity, Stamp};

/// What is at a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    File {
        mode: u32,
        content: Content,
    },
    Link(PathBuf),
    Folder {
        mode: u32,
    },
    /// Ignored or special: a change is noticed, and nothing is kept.
    Unkept(Identity),
}

impl Node {
    pub fn is_kept(&self) -> bool {
        !matches!(self, Self::Unkept(_))
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// Whether its content is unknown, so that only its stamp can tell of a change.
    pub fn is_opaque(&self) -> bool {
        matches!(self, Self::Unkept(_) | Self::File { content: Content::Lost, .. })
    }
}

/// A node, and its stamp when it was last looked at.
pub struct Entry {
    pub stamp: Stamp,
    pub node: Node,
}

/// A folder's own stamp, and its entries by name.
pub struct Folder {
    pub stamp: Stamp,
    pub entries: Vec<(OsString, Entry)>,
}

/// A path, with what was there at the scan before and what is there at this one.
pub struct Difference {
    pub(super) path: PathBuf,
    pub(super) before: Option<Node>,
    pub(super) after: Option<Node>,
}
