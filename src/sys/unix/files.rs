//! Files: their metadata, modes, links and locks.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{
    DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown,
};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, FileType, Mode, OFlags, XattrFlags};

use crate::sys::stat::{FileKind, Moment, Stat};

/// A link is not followed.
pub fn stat(path: &Path) -> io::Result<Stat> {
    Ok(portable(rustix::fs::lstat(path)?))
}

/// Of what a link leads to.
pub fn stat_of_target(path: &Path) -> io::Result<Stat> {
    Ok(portable(rustix::fs::stat(path)?))
}

pub fn stat_of_open(file: &File) -> io::Result<Stat> {
    Ok(portable(rustix::fs::fstat(file)?))
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn portable(stat: rustix::fs::Stat) -> Stat {
    let kind = match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => FileKind::File,
        FileType::Directory => FileKind::Folder,
        FileType::Symlink => FileKind::Link,
        _ => FileKind::Special,
    };
    Stat {
        kind,
        mode: Some(stat.st_mode as u32 & 0o7777),
        size: stat.st_size as u64,
        device: stat.st_dev as u64,
        inode: stat.st_ino,
        links: stat.st_nlink as u64,
        modified: Moment { seconds: stat.st_mtime, nanoseconds: stat.st_mtime_nsec as i64 },
        changed: Moment { seconds: stat.st_ctime, nanoseconds: stat.st_ctime_nsec as i64 },
    }
}

/// Options under which a new file gets this mode, less the umask.
pub fn with_mode(mode: u32) -> OpenOptions {
    let mut options = File::options();
    options.mode(mode);
    options
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn set_mode_of_open(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

/// Creates a folder and its missing parents, for the user alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Opens a file for reading, without waiting should a pipe have taken its place.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Fails if the user may not write to the file.
pub fn check_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, Access::WRITE_OK)?)
}

/// Whether a file that could not be replaced may still be overwritten: its folder is closed, it
/// is mounted, or it has an owner that a new file cannot be given.
pub fn forbids_only_replacing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ResourceBusy)
}

/// Copies the owner and the extended attributes, which hold access lists and security labels.
pub fn copy_attributes(from: &Path, to: &File) -> io::Result<()> {
    let old = from.symlink_metadata()?;
    fchown(to, Some(old.uid()), Some(old.gid()))?;
    let mut names = vec![0_u8; 1 << 16];
    let mut value = vec![0_u8; 1 << 16];
    // Some file systems have none to list.
    let length = rustix::fs::listxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let size = rustix::fs::getxattr(from, name, &mut value[..])?;
        let copied = rustix::fs::fsetxattr(to, name, &value[..size], XattrFlags::empty());
        // macOS keeps some of its own, which no program may set.
        if !name.starts_with(b"com.apple.") {
            copied?;
        }
    }
    Ok(())
}

/// Marks an open file as in use until it is closed. Others can still read it.
pub fn hold(file: &File) -> io::Result<()> {
    file.lock()
}

/// Like `hold`, unless another holds it. Returns whether we do now.
pub fn try_hold(file: &File) -> bool {
    file.try_lock().is_ok()
}

/// Whether some other open file holds it.
pub fn is_held(file: &File) -> bool {
    file.try_lock_shared().is_err()
}

/// Tells users apart in a folder that they share.
pub fn user_number() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Whether we are root, and this belongs to another user.
pub fn needs_root(path: &Path) -> bool {
    user_number() == 0 && !path.metadata().is_ok_and(|found| found.uid() == 0)
}

pub fn too_many_links() -> io::Error {
    rustix::io::Errno::LOOP.into()
}

/// A path as the shell takes it.
pub fn path_from_shell(text: &str) -> PathBuf {
    text.into()
}

/// A path that has no links, as its file system spells it. It need not exist.
#[cfg(target_os = "macos")]
pub fn as_spelled_on_disk(path: PathBuf) -> PathBuf {
    crate::sys::spelling::of_existing_part(path)
}

/// Linux does not say how a file system spells a path.
#[cfg(not(target_os = "macos"))]
pub fn as_spelled_on_disk(path: PathBuf) -> PathBuf {
    path
}

/// An open folder. Its files are reached through it wherever it goes, and no link is followed.
pub struct Folder(File);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?.into()))
    }

    pub fn stat(&self) -> io::Result<Stat> {
        stat_of_open(&self.0)
    }

    pub fn stat_of(&self, name: &OsStr) -> io::Result<Stat> {
        Ok(portable(rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn open_file(&self, name: &str) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.0, name, flags, Mode::empty())?.into())
    }

    /// Creates a file that only the user may read, write and run.
    pub fn create_file(&self, name: &str) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.0, name, flags, Mode::RWXU)?.into())
    }

    pub fn create_link(&self, name: &str, target: &Path) -> io::Result<()> {
        Ok(rustix::fs::symlinkat(target, &self.0, name)?)
    }

    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.0, from, &self.0, to)?)
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }
}
