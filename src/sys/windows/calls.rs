//! The conventions of Windows's own functions.

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;

/// Most functions return zero when they fail, and leave the cause to be asked for.
pub fn check(returned: i32) -> io::Result<()> {
    if returned == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A path in UTF-16, ended by a zero.
pub fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}
