//! Files: their metadata, links and locks. They have no modes, so setting one does nothing.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::windows::fs::{OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use windows_sys::Win32::Foundation::{
    ERROR_CANT_RESOLVE_FILENAME, ERROR_SHARING_VIOLATION, ERROR_USER_MAPPED_FILE,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::calls::check;
use crate::sys::spelling;
use crate::sys::stat::{FileKind, Moment, Stat};

/// Windows counts time in these, from 1601.
const TICKS_A_SECOND: i64 = 10_000_000;
const SECONDS_TO_1970: i64 = 11_644_473_600;

/// A link is not followed.
pub fn stat(path: &Path) -> io::Result<Stat> {
    stat_with(path, FILE_FLAG_OPEN_REPARSE_POINT)
}

/// Of what a link leads to.
pub fn stat_of_target(path: &Path) -> io::Result<Stat> {
    stat_with(path, 0)
}

/// Opening a file only for its attributes works whoever else has it open.
fn stat_with(path: &Path, flags: u32) -> io::Result<Stat> {
    let mut options = File::options();
    options.access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags);
    stat_of_open(&options.open(path)?)
}

pub fn stat_of_open(file: &File) -> io::Result<Stat> {
    let metadata = file.metadata()?;
    let mut identity = BY_HANDLE_FILE_INFORMATION::default();
    let mut times = FILE_BASIC_INFO::default();
    // SAFETY: the handle is open, and each call fills a value of the type that it expects.
    unsafe {
        check(GetFileInformationByHandle(file.as_raw_handle(), &mut identity))?;
        check(GetFileInformationByHandleEx(
            file.as_raw_handle(),
            FileBasicInfo,
            (&raw mut times).cast(),
            size_of::<FILE_BASIC_INFO>() as u32,
        ))?;
    }
    let kind = match metadata.file_type() {
        kind if kind.is_symlink() => FileKind::Link,
        kind if kind.is_dir() => FileKind::Folder,
        kind if kind.is_file() => FileKind::File,
        _ => FileKind::Special,
    };
    Ok(Stat {
        kind,
        mode: None,
        size: metadata.len(),
        device: identity.dwVolumeSerialNumber.into(),
        inode: u64::from(identity.nFileIndexHigh) << 32 | u64::from(identity.nFileIndexLow),
        links: identity.nNumberOfLinks.into(),
        modified: moment(times.LastWriteTime),
        // FAT keeps no time of change.
        changed: moment(times.ChangeTime.max(times.LastWriteTime)),
    })
}

fn moment(ticks: i64) -> Moment {
    let seconds = ticks / TICKS_A_SECOND - SECONDS_TO_1970;
    Moment { seconds, nanoseconds: ticks % TICKS_A_SECOND * 100 }
}

pub fn with_mode(_: u32) -> OpenOptions {
    File::options()
}

pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

pub fn set_mode_of_open(_: &File, _: u32) -> io::Result<()> {
    Ok(())
}

/// A folder in the user's profile inherits an access list that is private already.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// This takes Developer Mode, or an administrator.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    let target: PathBuf = target.components().collect();
    let leads_to_folder = link.parent().is_some_and(|folder| folder.join(&target).is_dir());
    if leads_to_folder { symlink_dir(target, link) } else { symlink_file(target, link) }
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn read_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(buffer)
}

pub fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

/// Fails if the file is read-only, or another program lets nobody write to it.
pub fn check_writable(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path).map(drop)
}

/// Whether a file that could not be replaced may still be overwritten, as it may while another
/// program has it open.
pub fn forbids_only_replacing(error: &io::Error) -> bool {
    let code = error.raw_os_error().map(i32::cast_unsigned);
    error.kind() == io::ErrorKind::PermissionDenied
        || matches!(code, Some(ERROR_SHARING_VIOLATION | ERROR_USER_MAPPED_FILE))
}

/// A new file inherits its folder's access list.
pub fn copy_attributes(_: &Path, _: &File) -> io::Result<()> {
    Ok(())
}

/// Marks an open file as in use until it is closed. Others can still read it.
pub fn hold(file: &File) -> io::Result<()> {
    lock_far_byte(file, LOCKFILE_EXCLUSIVE_LOCK)
}

/// Like `hold`, unless another holds it. Returns whether we do now.
pub fn try_hold(file: &File) -> bool {
    lock_far_byte(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY).is_ok()
}

/// Whether some other open file holds it.
pub fn is_held(file: &File) -> bool {
    lock_far_byte(file, LOCKFILE_FAIL_IMMEDIATELY).is_err()
}

/// A lock keeps others from reading what it covers, so this covers a byte far past the end.
fn lock_far_byte(file: &File, flags: u32) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    // SAFETY: the handle is open and synchronous, so the call is done with `place` on return.
    check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) })
}

/// Each user has a temporary folder of their own, so no number has to tell them apart.
pub fn user_number() -> u32 {
    0
}

pub fn needs_root(_: &Path) -> bool {
    false
}

pub fn too_many_links() -> io::Error {
    io::Error::from_raw_os_error(ERROR_CANT_RESOLVE_FILENAME.cast_signed())
}

/// A path as Git Bash takes it, where `/c/Users` is `C:\Users` and `/tmp` is the user's own.
pub fn path_from_shell(text: &str) -> PathBuf {
    if let Ok(rest) = Path::new(text).strip_prefix("/tmp") {
        return std::env::temp_dir().join(rest);
    }
    match text.as_bytes() {
        [b'/', drive] | [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() => {
            let rest = text.get(3..).unwrap_or_default().replace('/', MAIN_SEPARATOR_STR);
            format!("{}:\\{rest}", char::from(drive.to_ascii_uppercase())).into()
        }
        _ => text.into(),
    }
}

/// A path that has no links, as its file system spells it: in its own case, and with no short
/// name, trailing dot or `::$DATA`. It need not exist.
pub fn as_spelled_on_disk(path: PathBuf) -> PathBuf {
    spelling::of_existing_part(std::path::absolute(&path).unwrap_or(path))
}

/// A folder whose files are reached by their names.
pub struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(path.to_owned()))
    }

    pub fn stat(&self) -> io::Result<Stat> {
        stat(&self.0)
    }

    pub fn stat_of(&self, name: &OsStr) -> io::Result<Stat> {
        stat(&self.0.join(name))
    }

    pub fn open_file(&self, name: &str) -> io::Result<File> {
        File::open(self.0.join(name))
    }

    pub fn create_file(&self, name: &str) -> io::Result<File> {
        File::create_new(self.0.join(name))
    }

    pub fn create_link(&self, name: &str, target: &Path) -> io::Result<()> {
        symlink(target, &self.0.join(name))
    }

    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.0.join(from), self.0.join(to))
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_bash_names_a_drive_by_its_letter() {
        assert_eq!(path_from_shell("/c/Users/a b"), Path::new(r"C:\Users\a b"));
        assert_eq!(path_from_shell("/d"), Path::new(r"D:\"));
        assert_eq!(path_from_shell("/dev/null"), Path::new("/dev/null"));
    }
}
