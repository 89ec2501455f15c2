//! The rules of a sandbox, in terms that hold on any system.

use std::os::fd::RawFd;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What a command and its children are held to. Every path is real and exists.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sandbox {
    pub writable: Vec<PathBuf>,
    /// If given, nothing else can be read or listed.
    pub readable: Option<Vec<PathBuf>>,
    /// Can be neither read nor written.
    pub hidden: Vec<PathBuf>,
    /// Read-only, though they lie in a writable folder.
    pub frozen: Vec<PathBuf>,
    /// Files that are listed as usual, but cannot be opened.
    pub unreadable: Vec<PathBuf>,
    /// Whether the real network can be reached.
    pub network: bool,
    /// The session's user and network namespaces.
    pub namespaces: Option<[RawFd; 2]>,
}
