//! What a turn did to the files and to git, and what an undo did about it. A file format, like
//! `entry`.

use std::ops::Not;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::blob::Hash;
use super::id::EntryId;

/// A longer list is logged as several entries, so that reading one never takes much memory.
pub const ITEMS_AN_ENTRY: usize = 1000;

/// What is at a path. A mode of `None` is whatever the umask gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum State {
    File {
        hash: Hash,
        mode: Option<u32>,
    },
    Folder {
        mode: Option<u32>,
    },
    Link {
        #[serde(with = "any_path")]
        target: PathBuf,
    },
}

impl State {
    /// Its content, if it is a file.
    pub fn hash(&self) -> Option<&Hash> {
        if let Self::File { hash, .. } = self { Some(hash) } else { None }
    }
}

/// What happened to one path. `None` stands for nothing at that path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Relative to the project's root, if it is inside.
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: Option<State>,
    pub after: Option<State>,
    /// git ignores the path, so its content is kept for undo and never shown.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub ignored: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

/// Why the bytes that a change left may not be the command's own work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// The file is older than the command, and came from where undo does not look.
    MovedIn,
    /// Another session's command ran at the same time.
    OtherSession,
}

impl Change {
    pub fn new(path: PathBuf, before: Option<State>, after: Option<State>) -> Self {
        Self { path, before, after, ignored: false, doubt: None }
    }

    pub fn inverse(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..self.clone() }
    }

    /// No other session may have made it.
    pub fn is_surely_ours(&self) -> bool {
        self.doubt != Some(Doubt::OtherSession)
    }

    /// Whether there was and is nothing but a folder at the path.
    pub fn is_of_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(|state| matches!(state, State::Folder { .. }))
    }
}

/// A rename of something whose content is not kept, such as a nested repository's `.git`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    #[serde(with = "any_path")]
    pub from: PathBuf,
    #[serde(with = "any_path")]
    pub to: PathBuf,
    /// What it is known by under any name.
    pub inode: u64,
}

impl Move {
    pub fn inverse(&self) -> Self {
        Self { from: self.to.clone(), to: self.from.clone(), inode: self.inode }
    }
}

/// What happened to one thing in the repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "snake_case")]
pub enum GitChange {
    /// Each side is the full name of a branch, or else a commit.
    Head { before: String, after: String },
    /// A branch or a tag, by its full name.
    Ref { name: String, before: Option<String>, after: Option<String> },
    /// A stash that was made, or else dropped.
    Stash { commit: String, message: String, added: bool },
    /// A merge, rebase, cherry-pick or revert that was left under way, or else was ended.
    Operation { name: String, begun: bool },
    /// Each side has a `MODE OBJECT STAGE` for each stage of the path.
    Staged {
        #[serde(with = "any_path")]
        path: PathBuf,
        before: Vec<String>,
        after: Vec<String>,
    },
}

impl GitChange {
    /// It only says where something stood.
    pub fn changes_nothing(&self) -> bool {
        match self {
            Self::Head { before, after } => before == after,
            Self::Ref { before, after, .. } => before == after,
            Self::Stash { .. } | Self::Operation { .. } | Self::Staged { .. } => false,
        }
    }

    pub fn inverse(&self) -> Self {
        let mut inverse = self.clone();
        match &mut inverse {
            Self::Head { before, after } => std::mem::swap(before, after),
            Self::Ref { before, after, .. } => std::mem::swap(before, after),
            Self::Stash { added, .. } => *added = !*added,
            Self::Operation { begun, .. } => *begun = !*begun,
            Self::Staged { before, after, .. } => std::mem::swap(before, after),
        }
        inverse
    }
}

/// What one edit or command changed. The lists of names are as the user sees them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    pub files: Vec<Change>,
    /// Found by comparing the tree around a command, so the user may have made some of them.
    pub by_command: bool,
    /// Changed as well, but not covered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missed: Vec<String>,
    /// Removed or overwritten, and not covered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
    /// Dependencies, build output and logs that changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub generated: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitChange>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        *self == Self { by_command: self.by_command, ..Self::default() }
    }

    /// The same changes as entries of a bounded size. None if there are no changes.
    pub fn into_parts(mut self) -> impl Iterator<Item = Self> {
        let by_command = self.by_command;
        let mut files = std::mem::take(&mut self.files).into_iter();
        let mut git = std::mem::take(&mut self.git).into_iter();
        let mut rest = Some(self);
        std::iter::from_fn(move || {
            let part = Self {
                files: files.by_ref().take(ITEMS_AN_ENTRY).collect(),
                git: git.by_ref().take(ITEMS_AN_ENTRY).collect(),
                by_command,
                ..rest.take().unwrap_or_default()
            };
            (!part.is_empty()).then_some(part)
        })
    }
}

/// Part of an undo or a redo. What it will do is logged first, and its end as an entry by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    /// The prompts whose changes were taken back. None for a redo.
    pub undone: Vec<EntryId>,
    /// It has only begun, or some files could not be restored, so it can be tried again.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub partial: bool,
    pub files: Vec<Change>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitChange>,
    /// What those prompts did to git could have been taken back too, and was not.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub git_left: bool,
    /// Only one command was reverted: the last so many entries of that prompt's changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_batches: Option<usize>,
}

impl Restore {
    pub fn is_redo(&self) -> bool {
        self.undone.is_empty()
    }
}

/// A path as text with `/` between its parts, or as bytes where it is not UTF-8.
mod any_path {
    use std::path::{Path, PathBuf};

    use bstr::ByteVec;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match path.to_str() {
            Some(_) => Stored::Text(crate::text::slashed(path)),
            None => Stored::Bytes(path.as_os_str().as_encoded_bytes().to_vec()),
        };
        stored.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => bytes.into_path_buf_lossy(),
        })
    }
}
