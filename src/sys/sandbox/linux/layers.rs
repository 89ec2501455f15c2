//! Private layers over folders. They are mounted once, in a mount namespace that lasts for the
//! session, and each command then puts them in place.

use std::ffi::CString;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::{fs, io};

use rustix::fs::CWD;
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags, mount, move_mount, open_tree};

use crate::sys::sandbox::rules::Layer;

pub fn mount_layer(layer: &Layer) -> io::Result<()> {
    let upper = layer.written();
    let work = layer.store.join("work");
    // It holds the mark by which a `volatile` mount forbids the next one.
    if work.exists() {
        fs::remove_dir_all(&work)?;
    }
    for folder in [&upper, &work, &layer.view()] {
        fs::create_dir_all(folder)?;
    }
    // Without `volatile`, leaving would wait until the whole disk is synced.
    let options = format!(
        "lowerdir={},upperdir={},workdir={},userxattr,volatile",
        as_option(&layer.over)?,
        as_option(&upper)?,
        as_option(&work)?
    );
    let options = CString::new(options)?;
    Ok(mount("overlay", layer.view(), "overlay", MountFlags::empty(), options.as_c_str())?)
}

fn as_option(path: &Path) -> io::Result<&str> {
    match path.to_str() {
        Some(text) if !text.contains([',', ':', '\\']) => Ok(text),
        Some(_) | None => Err(io::ErrorKind::InvalidInput.into()),
    }
}

/// A mount of the path that is attached nowhere yet. A link is taken as itself.
pub fn detached(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    Ok(open_tree(CWD, path, flags)?)
}

pub fn attach(mount: OwnedFd, path: &Path) -> io::Result<()> {
    Ok(move_mount(mount, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

impl Layer {
    /// Where the folder is mounted with its layer.
    pub(super) fn view(&self) -> std::path::PathBuf {
        self.store.join("view")
    }
}
