//! Starting a keeper, and passing it the open files of its next program.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use rustix::io::FdFlags;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

/// The argument that makes elpis run as a keeper.
pub const KEEPER_ARGUMENT: &str = "__keep";
/// Room for a socket, a side file, three streams and three namespaces.
const SPACE: usize = rustix::cmsg_space!(ScmRights(8));
/// macOS may close a socket that is on its way if the sender closes its own copy. There, the keeper
/// answers with a byte when the files have arrived.
pub const CONFIRMS_ARRIVAL: bool = cfg!(target_os = "macos");

/// Our end of the socket that is a keeper's standard input. Once this closes, the keeper leaves
/// after its program.
pub struct Keeper(UnixStream);

impl Keeper {
    /// Starts a keeper that lacks the variables in `unset`.
    pub fn start(unset: &[String]) -> io::Result<Self> {
        // This path still works after the binary has been replaced by an upgrade.
        let own = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = tokio::process::Command::new(own);
        command.arg(KEEPER_ARGUMENT).current_dir("/").stdin(OwnedFd::from(theirs));
        command.stdout(Stdio::null()).stderr(Stdio::null());
        for name in unset {
            command.env_remove(name);
        }
        // With nothing to do before the exec, our memory is not copied. tokio reaps the keeper.
        command.spawn()?;
        Ok(Self(ours))
    }

    /// Sends the files for the next order: first its socket, then those that its program needs.
    pub fn pass(&self, files: &[BorrowedFd]) -> io::Result<()> {
        send(&self.0, files)?;
        if CONFIRMS_ARRIVAL {
            (&self.0).read_exact(&mut [0])?;
        }
        Ok(())
    }
}

pub fn send(line: &UnixStream, files: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(files));
    rustix::net::sendmsg(line, &[IoSlice::new(b" ")], &mut rights, SendFlags::empty())?;
    Ok(())
}

/// Waits for the next files. There are none if no more will come.
pub fn receive(line: BorrowedFd) -> io::Result<Vec<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(
            line,
            &mut [IoSliceMut::new(&mut [0])],
            &mut rights,
            RecvFlags::empty(),
        )
    })?;
    let mut files = Vec::new();
    for message in rights.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            files.extend(received);
        }
    }
    for file in &files {
        rustix::io::fcntl_setfd(file, FdFlags::CLOEXEC)?;
    }
    Ok(files)
}
