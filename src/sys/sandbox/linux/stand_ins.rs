//! Making the stand-ins that a command sees in place of a hidden file or folder.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::mount::{MountFlags, UnmountFlags, mount, unmount};

use super::layers::detached;
use crate::sys::sandbox::rules::{Shape, StandIn};

/// Covered for a moment while they are made. Any folder that surely exists would do.
const WORKSHOP: &str = "/dev/pts";

/// A mount to attach at `hidden`, with the stand-ins, which are at or beneath that path.
pub fn mount_of(hidden: &Path, stand_ins: &[&StandIn]) -> io::Result<OwnedFd> {
    mount("tmpfs", WORKSHOP, "tmpfs", MountFlags::NOEXEC, c"mode=700")?;
    let top = Path::new(WORKSHOP).join("top");
    let mut places = Vec::new();
    for stand_in in stand_ins {
        let inner = stand_in.path.strip_prefix(hidden).map_err(io::Error::other)?;
        let place: PathBuf = top.iter().chain(inner).collect();
        // Every folder is made before any link, so that nothing is made through one.
        fs::create_dir_all(place.parent().unwrap_or(&top))?;
        places.push((place, &stand_in.shape));
    }
    for (place, shape) in places {
        make(&place, shape)?;
    }
    let made = detached(&top)?;
    unmount(WORKSHOP, UnmountFlags::DETACH)?;
    Ok(made)
}

fn make(place: &Path, shape: &Shape) -> io::Result<()> {
    match shape {
        Shape::Folder => fs::create_dir_all(place),
        Shape::Link { target } => symlink(target, place),
        Shape::File { size, modified, is_executable } => {
            let file = File::create_new(place)?;
            file.set_len(*size)?;
            file.set_modified(*modified)?;
            file.set_permissions(Permissions::from_mode(if *is_executable { 0o100 } else { 0 }))
        }
    }
}
