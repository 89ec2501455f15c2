//! The rules of a sandbox, in terms that hold on any system.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// What a command and its children are held to. Every path is real and exists.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sandbox {
    pub writable: Vec<PathBuf>,
    /// If given, nothing else can be read or listed.
    pub readable: Option<Vec<PathBuf>>,
    /// Can be neither read nor written.
    pub hidden: Vec<PathBuf>,
    /// What is seen at or beneath the hidden paths.
    pub stand_ins: Vec<StandIn>,
    /// Read-only, though they lie in a writable folder.
    pub frozen: Vec<PathBuf>,
    /// Files that are listed as usual, but cannot be opened.
    pub unreadable: Vec<PathBuf>,
    /// There were too many names to find all that deny rules close.
    pub may_miss_denied: bool,
    /// Whether the real network can be reached.
    pub network: bool,
    /// Where its proxy listens, if it has one.
    pub proxy_port: Option<u16>,
    /// Whether the back end can close a path that lies in a writable folder.
    pub guards_inside: bool,
    /// The descriptors of the session's user and network namespaces.
    pub namespaces: Option<[i32; 2]>,
    pub replaced: Vec<Replacement>,
    pub layers: Vec<Layer>,
    /// The descriptor of the session's mount namespace, in which the layers are mounted.
    pub layer_mounts: Option<i32>,
    /// Whether root, too, is held to the permissions of files.
    pub binds_root: bool,
    /// Variables that let everyday programs work under these rules.
    pub variables: Vec<(String, String)>,
}

/// A file in whose place the command sees another file, or a link. Neither can be changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replacement {
    pub path: PathBuf,
    pub by: PathBuf,
}

/// What is listed in place of a hidden file, with none of its content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StandIn {
    pub path: PathBuf,
    pub shape: Shape,
}

/// What a stand-in has in common with its file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Shape {
    File { size: u64, modified: SystemTime, is_executable: bool },
    Link { target: PathBuf },
    Folder,
}

/// A private layer over a folder. Commands see the folder's files, and what they write there goes
/// to the layer's store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layer {
    pub over: PathBuf,
    pub store: PathBuf,
}

impl Layer {
    /// Where what commands have written is kept.
    pub fn written(&self) -> PathBuf {
        self.store.join("upper")
    }
}

impl Sandbox {
    /// Whether a command can write to this real path.
    pub fn can_write(&self, path: &Path) -> bool {
        let layered = self.writable_layers();
        let is_open = self.writable.iter().chain(layered).any(|open| path.starts_with(open));
        let is_guarded = self.guarded().any(|guarded| path.starts_with(guarded));
        is_open && !(is_guarded && self.guards_inside)
    }

    /// The paths at and beneath which a command surely changed nothing.
    pub fn held_closed(&self) -> Vec<PathBuf> {
        if self.guards_inside { self.guarded().cloned().collect() } else { Vec::new() }
    }

    /// The folders whose layers take writes. A command that can write nowhere else only sees them.
    pub(super) fn writable_layers(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers.iter().map(|layer| &layer.over).filter(|_| !self.writable.is_empty())
    }

    /// The paths that are kept from being changed.
    pub(super) fn guarded(&self) -> impl Iterator<Item = &PathBuf> {
        let replaced = self.replaced.iter().map(|replacement| &replacement.path);
        self.hidden.iter().chain(&self.frozen).chain(replaced)
    }
}
