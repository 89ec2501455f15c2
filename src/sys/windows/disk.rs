//! The file system that a path is on.

use std::io;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Storage::FileSystem::{GetDiskFreeSpaceExW, GetDriveTypeW};
use windows_sys::Win32::System::WindowsProgramming::DRIVE_REMOTE;

use super::calls::{check, wide};

/// Only an administrator can write out a whole drive, so each file has to wait.
pub const SYNCS_ALL_AT_ONCE: bool = false;

pub fn sync(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let mut free = 0;
    // SAFETY: the name ends with a zero, and the two totals may be null.
    check(unsafe {
        GetDiskFreeSpaceExW(wide(folder).as_ptr(), &mut free, null_mut(), null_mut())
    })?;
    Ok(free)
}

pub fn is_on_network(path: &Path) -> bool {
    let Some(drive) = path.ancestors().last() else { return false };
    // SAFETY: the name ends with a zero.
    unsafe { GetDriveTypeW(wide(drive).as_ptr()) == DRIVE_REMOTE }
}
