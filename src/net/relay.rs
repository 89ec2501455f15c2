//! Moving bytes from one connection to another.

use std::io;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

pub type Reader = BufReader<OwnedReadHalf>;

/// A connection, whose two directions can be used at once.
pub struct Link {
    pub reader: Reader,
    pub writer: OwnedWriteHalf,
}

impl Link {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let (reader, writer) = stream.into_split();
        Ok(Self { reader: BufReader::new(reader), writer })
    }

    /// Passes on what each side sends, until both have finished.
    pub async fn join(mut self, mut other: Self) -> io::Result<()> {
        let there = pass_on(&mut self.reader, &mut other.writer);
        let back = pass_on(&mut other.reader, &mut self.writer);
        tokio::try_join!(there, back)?;
        Ok(())
    }
}

/// Passes on all that comes, and then its end.
pub async fn pass_on(from: &mut Reader, to: &mut OwnedWriteHalf) -> io::Result<()> {
    to.write_all(from.buffer()).await?;
    #[cfg(target_os = "linux")]
    kernel::copy(from.get_ref().as_ref(), to.as_ref()).await?;
    #[cfg(not(target_os = "linux"))]
    tokio::io::copy(from.get_mut(), to).await?;
    to.shutdown().await
}

/// Copying through a pipe with `splice`, so that the bytes never leave the kernel.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library has no `splice` that does not block")]
mod kernel {
    use std::io;
    use std::os::fd::AsRawFd;
    use std::ptr::null_mut;

    use tokio::io::Interest;
    use tokio::net::TcpStream;

    const MOST: usize = 1 << 20;

    pub async fn copy(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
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
}
