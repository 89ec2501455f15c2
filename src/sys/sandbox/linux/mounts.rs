//! Namespaces, and the mounts that each command gets in one of its own.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use rustix::fs::CWD;
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_bind_recursive,
    mount_change, move_mount, open_tree,
};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, move_into_link_name_space};

use super::layers::{attach, detached, mount_layer};
use super::stand_ins::mount_of;
use crate::sys::sandbox::rules::{Layer, Sandbox, Shape};

fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: none of the flags used here unshares the descriptor table.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Moves this process into new namespaces, and proves that the mounts will work in them. The
/// layers are mounted where they can be.
pub fn create_namespaces(layers: &[Layer]) -> io::Result<()> {
    // Root does without a user namespace where it can, in which it would lose other users' files.
    if unshare(UnshareFlags::NEWNET).is_err() {
        let user = geteuid().as_raw();
        let group = getegid().as_raw();
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    raise_loopback()?;
    if layers.is_empty() {
        return arrange(&Sandbox::default());
    }
    unshare(UnshareFlags::NEWNS)?;
    // What the user mounts later still arrives, and nothing of ours leaves.
    mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    for layer in layers {
        // elpis sees for itself which are missing.
        _ = mount_layer(layer);
    }
    let with_layers = fs::File::open("/proc/self/ns/mnt")?;
    arrange(&Sandbox::default())?;
    Ok(move_into_link_name_space(with_layers.as_fd(), None)?)
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeros is a valid `ifreq`, and the call reads no more than that struct.
    let status = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Moves this process into the session's namespaces, and gives it the sandbox's mounts.
pub fn enter(namespaces: [RawFd; 2], sandbox: &Sandbox) -> io::Result<()> {
    // SAFETY: the keeper holds these open until the command has started.
    let [user, network] =
        namespaces.map(|descriptor| unsafe { BorrowedFd::borrow_raw(descriptor) });
    match move_into_link_name_space(user, None) {
        // It is the one that we are in.
        Ok(()) | Err(Errno::INVAL) => {}
        Err(error) => return Err(error.into()),
    }
    if !sandbox.network {
        move_into_link_name_space(network, None)?;
    }
    let folder = std::env::current_dir()?;
    if let Some(descriptor) = sandbox.layer_mounts {
        // SAFETY: as above.
        move_into_link_name_space(unsafe { BorrowedFd::borrow_raw(descriptor) }, None)?;
    }
    arrange(sandbox)?;
    // The old working folder is on the mount that has just been covered.
    std::env::set_current_dir(folder)
}

/// Gives this process a mount namespace of its own, laid out as the sandbox says.
fn arrange(sandbox: &Sandbox) -> io::Result<()> {
    unshare(UnshareFlags::NEWNS)?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let mut views = Vec::new();
    for layer in &sandbox.layers {
        views.push((detached(&layer.view())?, &layer.over));
    }
    if !is_writable(sandbox, Path::new("/")) {
        freeze_all_but_writable(sandbox)?;
    }
    for (view, folder) in views {
        attach(view, folder)?;
        if !sandbox.writable_layers().any(|writable| writable == folder) {
            restrict(folder, libc::MOUNT_ATTR_RDONLY)?;
        }
    }
    mount_own_terminals()?;
    pin_folders_above_guarded(sandbox)?;
    for replacement in &sandbox.replaced {
        attach(detached(&replacement.by)?, &replacement.path)?;
        restrict(&replacement.path, libc::MOUNT_ATTR_RDONLY)?;
    }
    for path in &sandbox.frozen {
        mount_bind_recursive(path, path)?;
        restrict(path, libc::MOUNT_ATTR_RDONLY)?;
    }
    for path in &sandbox.hidden {
        hide_behind_stand_ins(sandbox, path)?;
    }
    Ok(())
}

fn is_writable(sandbox: &Sandbox, path: &Path) -> bool {
    sandbox.writable.iter().any(|folder| path.starts_with(folder))
}

fn has_writable_parent(sandbox: &Sandbox, path: &Path) -> bool {
    path.parent().is_some_and(|parent| is_writable(sandbox, parent))
}

/// Copies the writable trees aside, makes every mount read-only, and puts the copies back on top.
fn freeze_all_but_writable(sandbox: &Sandbox) -> io::Result<()> {
    let outermost: BTreeSet<_> =
        sandbox.writable.iter().filter(|path| !has_writable_parent(sandbox, path)).collect();
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    let mut copies = Vec::new();
    for path in outermost {
        copies.push((path, open_tree(CWD, path, flags)?));
    }
    restrict(Path::new("/"), libc::MOUNT_ATTR_RDONLY)?;
    for (path, copy) in copies {
        move_mount(copy, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
    }
    Ok(())
}

/// Mounts a `/dev/pts` that does not hold the user's terminal.
fn mount_own_terminals() -> io::Result<()> {
    mount(
        "devpts",
        "/dev/pts",
        "devpts",
        MountFlags::NOSUID | MountFlags::NOEXEC,
        c"newinstance,ptmxmode=0666",
    )?;
    Ok(())
}

/// Makes a mount point of each folder above what is hidden or frozen. A mount point cannot be
/// renamed, so what is guarded cannot be moved out from under its guard.
fn pin_folders_above_guarded(sandbox: &Sandbox) -> io::Result<()> {
    let above: BTreeSet<&Path> =
        sandbox.guarded().flat_map(|path| path.ancestors().skip(1)).collect();
    for folder in above {
        if has_writable_parent(sandbox, folder) {
            mount_bind_recursive(folder, folder)?;
        }
    }
    Ok(())
}

/// Covers a path with its stand-ins, or hides it plainly if it has none.
fn hide_behind_stand_ins(sandbox: &Sandbox, path: &Path) -> io::Result<()> {
    let stand_ins: Vec<_> =
        sandbox.stand_ins.iter().filter(|stand_in| stand_in.path.starts_with(path)).collect();
    if stand_ins.is_empty() || !path.exists() {
        return hide(path);
    }
    attach(mount_of(path, &stand_ins)?, path)?;
    restrict(path, libc::MOUNT_ATTR_RDONLY)?;
    for stand_in in stand_ins {
        // Root would read it whatever its permissions.
        if !sandbox.binds_root && matches!(stand_in.shape, Shape::File { .. }) {
            hide(&stand_in.path)?;
        }
    }
    Ok(())
}

/// Covers a path with something that cannot be opened.
fn hide(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, c"mode=000")?;
    } else if path.exists() {
        mount_bind_recursive("/dev/null", path)?;
        restrict(path, libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV)?;
    }
    Ok(())
}

/// Sets attributes on a mount and on all beneath it.
fn restrict(path: &Path, attributes: u64) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let change =
        libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: both pointers are valid for the call, and the size is that of the struct.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW,
            &change,
            size_of_val(&change),
        )
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
