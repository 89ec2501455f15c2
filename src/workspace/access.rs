//! Opening a file and walking a tree, in the same way for every caller.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use ignore::WalkBuilder;

use crate::sys::files::open_without_waiting;

/// Opens a regular file. A FIFO or a device would block, or never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let kind = fs::metadata(path)?.file_type();
    if kind.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    if !kind.is_file() {
        return Err(io::Error::other("it is not a regular file (a FIFO, socket or device)"));
    }
    open_without_waiting(path)
}

/// Walks hidden files too, but not `.git` or what ignore files exclude, with or without git.
pub fn walk(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    builder
        .hidden(false)
        .require_git(in_repository)
        .filter_entry(|entry| entry.file_name() != ".git");
    builder
}
