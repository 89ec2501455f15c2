//! Namespaces, and the mounts that each command gets in one of its own.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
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

use crate::process::Sandbox;

fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: none of the flags used here unshares the descriptor table.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Moves this process into new namespaces, and proves that the mounts will work in them.
pub fn create_namespaces() -> io::Result<()> {
    // Root does without a user namespace where it can, in which it would lose other users' files.
    if unshare(UnshareFlags::NEWNET).is_err() {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    raise_loopback()?;
    arrange(&Sandbox::default())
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
    arrange(sandbox)?;
    // The old working folder is on the mount that has just been covered.
    std::env::set_current_dir(folder)
}

fn arrange(sandbox: &Sandbox) -> io::Result<()> {
    unshare(UnshareFlags::NEWNS)?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let is_writable = |path: &Path| sandbox.writable.iter().any(|folder| path.starts_with(folder));
    if !is_writable(Path::new("/")) {
        let outermost: BTreeSet<_> = sandbox
            .writable
            .iter()
            .filter(|path| !path.parent().is_some_and(is_writable))
            .collect();
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE;
        let copies = outermost
            .iter()
            .map(|path| open_tree(CWD, *path, flags))
            .collect::<Result<Vec<_>, _>>()?;
        restrict(Path::new("/"), libc::MOUNT_ATTR_RDONLY)?;
        for (path, copy) in outermost.into_iter().zip(copies) {
            move_mount(copy, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
        }
    }
    mount(
        "devpts",
        "/dev/pts",
        "devpts",
        MountFlags::NOSUID | MountFlags::NOEXEC,
        c"newinstance,ptmxmode=0666",
    )?;

    // A mount point cannot be renamed, so what is guarded cannot be moved out from under its guard.
    let above =
        sandbox.hidden.iter().chain(&sandbox.frozen).flat_map(|path| path.ancestors().skip(1));
    for folder in
        above.filter(|folder| folder.parent().is_some_and(is_writable)).collect::<BTreeSet<_>>()
    {
        mount_bind_recursive(folder, folder)?;
    }
    for path in &sandbox.frozen {
        mount_bind_recursive(path, path)?;
        restrict(path, libc::MOUNT_ATTR_RDONLY)?;
    }
    for path in sandbox.hidden.iter().filter(|path| path.exists()) {
        if path.is_dir() {
            mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, c"mode=000")?;
        } else {
            mount_bind_recursive("/dev/null", path)?;
            restrict(path, libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV)?;
        }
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
            libc::AT_RECURSIVE,
            &change,
            size_of_val(&change),
        )
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
