//! The open files that a program is given, and our end of its output.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;
use std::time::Duration;

use tempfile::NamedTempFile;
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

use crate::sys::windows::check;

const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// A program's standard input, output or error.
pub type Stream = OwnedHandle;

/// For a stream that a program has no use for.
pub fn null() -> io::Result<Stream> {
    Ok(File::options().read(true).write(true).open(r"\\.\NUL")?.into())
}

/// A temporary file that a shell opens as `SIDE_FILE`, to read from its start and append to.
pub struct SideFile(NamedTempFile);

impl SideFile {
    pub fn holding(content: &str) -> io::Result<Self> {
        let mut file = NamedTempFile::new()?;
        file.write_all(content.as_bytes())?;
        Ok(Self(file))
    }

    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }
}

/// Our end of a command's output, from which what has come can be taken without waiting.
pub struct Tap(io::PipeReader);

impl Tap {
    /// Also returns the program's end.
    pub fn pipe() -> io::Result<(Self, Stream)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self(reader), writer.into()))
    }

    /// Waits until there may be something to read. Such a pipe tells nobody, so it is asked.
    pub async fn readable(&self) -> io::Result<()> {
        let mut pause = Duration::from_millis(1);
        while self.is_silent() {
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Ok(())
    }

    /// Whether a read would wait. It would not once the pipe is broken.
    fn is_silent(&self) -> bool {
        let mut waiting = 0;
        // SAFETY: the handle is open, and all that is not asked for may be null.
        let peeked = check(unsafe {
            let pipe = self.0.as_raw_handle();
            PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut waiting, null_mut())
        });
        peeked.is_ok() && waiting == 0
    }

    /// Gives `take` the next piece, which is empty at the end. Fails if none has come.
    pub fn read_now(&self, take: impl FnOnce(&[u8])) -> io::Result<()> {
        if self.is_silent() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let mut buffer = vec![0; 1 << 16];
        // A pipe that fails has ended.
        let count = (&self.0).read(&mut buffer).unwrap_or(0);
        take(&buffer[..count]);
        Ok(())
    }

    /// Like `read_now`, for after `readable`.
    pub fn read_announced(&self, take: impl FnOnce(&[u8])) -> io::Result<()> {
        self.read_now(take)
    }
}

/// A terminal of a program's own, which Windows is not asked for.
pub struct Terminal {
    pub output: Tap,
    pub keyboard: Keyboard,
    pub theirs: Stream,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        Err(io::Error::other("`tty` is not available on Windows"))
    }
}

pub enum Keyboard {}

impl Keyboard {
    pub async fn write(&self, _: &mut &[u8]) -> io::Result<()> {
        match *self {}
    }
}
