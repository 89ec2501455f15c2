//! Copying between connections through a pipe, so that the bytes never leave the kernel. The
//! standard library has no `splice` that does not block.

use std::io;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;

use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

const MOST: usize = 1 << 20;

/// Copies until the end of `from`.
pub async fn copy_all(from: &mut OwnedReadHalf, to: &mut OwnedWriteHalf) -> io::Result<()> {
    let from: &TcpStream = from.as_ref();
    let to: &TcpStream = to.as_ref();
    let (outlet, inlet) = io::pipe()?;
    let mut total = 0;
    loop {
        let mut held = from.async_io(Interest::READABLE, || splice(from, &inlet)).await?;
        if held == 0 {
            return Ok(());
        }
        // A user may have only so many large pipes, so only a large download gets one.
        if total < 8 * MOST && total + held >= 8 * MOST {
            // SAFETY: the call takes no pointer. If it fails, the pipe stays as it is.
            unsafe { libc::fcntl(inlet.as_raw_fd(), libc::F_SETPIPE_SZ, MOST as libc::c_int) };
        }
        total = total.saturating_add(held);
        while held > 0 {
            held -= to.async_io(Interest::WRITABLE, || splice(&outlet, to)).await?;
        }
        // A fast download must not starve the rest of the session.
        tokio::task::yield_now().await;
    }
}

fn splice(from: &impl AsRawFd, to: &impl AsRawFd) -> io::Result<usize> {
    let flags = libc::SPLICE_F_MOVE | libc::SPLICE_F_NONBLOCK;
    // SAFETY: both descriptors are open, and the offsets may be null.
    let moved = unsafe {
        libc::splice(from.as_raw_fd(), null_mut(), to.as_raw_fd(), null_mut(), MOST, flags)
    };
    usize::try_from(moved).map_err(|_| io::Error::last_os_error())
}
