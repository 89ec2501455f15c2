//! A terminal of a program's own, which has nothing to do with the user's.

use std::ffi::CStr;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use rustix::fs::{Mode, OFlags, open};
use rustix::termios::{Winsize, tcsetwinsize};
use tokio::net::unix::pipe;

use super::streams::{Stream, Tap};
use crate::sys::threads::LockExt;

const SIZE: Winsize = Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
/// `ptsname` answers in a buffer that all threads share.
static NAMING: Mutex<()> = Mutex::new(());

/// A full terminal may still say that it can be written to.
const PAUSE_WHEN_FULL: Duration = Duration::from_millis(15);

/// The ends of a pseudo-terminal.
pub struct Terminal {
    pub output: Tap,
    pub keyboard: Keyboard,
    pub theirs: Stream,
}

/// The way into a program's terminal.
pub struct Keyboard(pipe::Sender);

impl Keyboard {
    /// `left` shrinks as it is written.
    pub async fn write(&self, left: &mut &[u8]) -> io::Result<()> {
        while !left.is_empty() {
            self.0.writable().await?;
            match self.0.try_write(left) {
                Ok(count) => *left = &left[count..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    tokio::time::sleep(PAUSE_WHEN_FULL).await;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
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
        let keyboard = Keyboard(pipe::Sender::from_owned_fd_unchecked(ours.try_clone()?)?);
        Ok(Self { output: Tap::new(ours)?, keyboard, theirs })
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
