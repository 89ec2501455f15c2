//! What a turn did to the files, and what an undo did about it. A file format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::blob::Hash;
use super::id::EntryId;

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum State {
    /// A mode of `None` is whatever the umask gives.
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

/// One path, before and after. `None` stands for nothing at that path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Relative to the project's root, if it is inside.
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: Option<State>,
    pub after: Option<State>,
}

impl Change {
    pub fn inverse(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }
}

/// What one call did to the files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    pub files: Vec<Change>,
    /// Found by comparing the tree around a command, so the user may have made some of them.
    pub by_command: bool,
    /// Changed as well, but ignored or too large to keep.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missed: Vec<String>,
}

/// What an undo or a redo did to the files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    /// The prompts whose changes were taken back. None for a redo.
    pub undone: Vec<EntryId>,
    /// It has only begun, or some files could not be restored, so it can be tried again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    pub files: Vec<Change>,
}

impl Restore {
    pub fn is_redo(&self) -> bool {
        self.undone.is_empty()
    }
}

/// A path as text, or as bytes where it is not UTF-8.
mod any_path {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match path.to_str() {
            Some(text) => Stored::Text(text.to_owned()),
            None => Stored::Bytes(path.as_os_str().as_encoded_bytes().to_vec()),
        };
        stored.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}
