//! A terminal of a program's own, which has nothing to do with the user's.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Mutex;

use rustix::fs::{Mode, OFlags, fcntl_setfl, open};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::sys::LockExt;

const SIZE: Winsize = Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
/// `ptsname` answers in a buffer that all threads share.
static NAMING: Mutex<()> = Mutex::new(());

/// The two ends of a pseudo-terminal.
pub struct Terminal {
    /// It does not block.
    pub ours: OwnedFd,
    pub theirs: OwnedFd,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let ours = open("/dev/ptmx", flags, Mode::empty())?;
        let raw = ours.as_raw_fd();
        let _naming = NAMING.locked();
        // SAFETY: the descriptor is open, and the name is checked and copied under the lock.
        let name = unsafe {
            if libc::grantpt(raw) != 0 || libc::unlockpt(raw) != 0 {
                return Err(io::Error::last_os_error());
            }
            let name = libc::ptsname(raw);
            if name.is_null() {
                return Err(io::Error::last_os_error());
            }
            CStr::from_ptr(name).to_owned()
        };
        let theirs = open(&name, flags, Mode::empty())?;
        tcsetwinsize(&theirs, SIZE)?;
        fcntl_setfl(&ours, OFlags::NONBLOCK)?;
        Ok(Self { ours, theirs })
    }
}

/// Makes the program lead a session, whose terminal is its standard input.
pub(super) fn attach(command: &mut Command) {
    // SAFETY: these are two system calls, which neither allocate nor lock.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        });
    }
}
