//! The open files that a program is given, and our end of its output.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::io::Errno;
use tokio::net::unix::pipe;

/// A program's standard input, output or error.
pub type Stream = OwnedFd;

/// For a stream that a program has no use for.
pub fn null() -> io::Result<Stream> {
    Ok(File::options().read(true).write(true).open("/dev/null")?.into())
}

/// A nameless file that a shell has open as `SIDE_FILE`, to read from its start and append to.
pub struct SideFile(File);

impl SideFile {
    pub fn holding(content: &str) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(content.as_bytes())?;
        file.rewind()?;
        fcntl_setfl(&file, OFlags::APPEND)?;
        Ok(Self(file))
    }

    pub fn file(&self) -> &File {
        &self.0
    }
}

/// Our end of a command's output, from which what has come can be taken without waiting.
pub struct Tap(pipe::Receiver);

impl Tap {
    /// Also returns the program's end.
    pub fn pipe() -> io::Result<(Self, Stream)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self::new(reader.into())?, writer.into()))
    }

    pub(super) fn new(reader: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&reader, true)?;
        Ok(Self(pipe::Receiver::from_owned_fd_unchecked(reader)?))
    }

    /// Waits until there may be something to read.
    pub async fn readable(&self) -> io::Result<()> {
        self.0.readable().await
    }

    /// Gives `take` the next piece, which is empty at the end. Fails if none has come.
    pub fn read_now(&self, take: impl FnOnce(&[u8])) -> io::Result<()> {
        let mut buffer = [MaybeUninit::uninit(); 1 << 16];
        match rustix::io::read(&self.0, &mut buffer) {
            // This is how a terminal ends.
            Err(Errno::IO) => take(&[]),
            read => take(read?.0),
        }
        Ok(())
    }

    /// Like `read_now`, for after `readable`, which waits again once this has failed.
    pub fn read_announced(&self, take: impl FnOnce(&[u8])) -> io::Result<()> {
        self.0.try_io(|| self.read_now(take))
    }
}
