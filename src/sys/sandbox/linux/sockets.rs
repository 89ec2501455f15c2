//! Sockets in a session's network namespace. A socket stays in the namespace where it was made,
//! so the keeper that is in there makes them and passes them out.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::net::{AddressFamily, SocketType};
use tokio::net::TcpSocket;

use super::listening::Listeners;
use crate::sys::process::unix::handover;

/// The keeper answers within microseconds, unless something has stopped it.
const PATIENCE: Duration = Duration::from_secs(5);

/// What a socket is for.
#[derive(Clone, Copy)]
enum SocketKind {
    Tcp4,
    Tcp6,
    /// Asking the kernel which ports are listened on.
    Diagnostics,
}

impl SocketKind {
    const ALL: [Self; 3] = [Self::Tcp4, Self::Tcp6, Self::Diagnostics];

    /// Makes one in this process's own namespace.
    fn open(self) -> io::Result<OwnedFd> {
        let socket = match self {
            Self::Tcp4 => rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None)?,
            Self::Tcp6 => rustix::net::socket(AddressFamily::INET6, SocketType::STREAM, None)?,
            Self::Diagnostics => Listeners::of_machine()?.0,
        };
        Ok(socket)
    }
}

/// Our end of the line on which the keeper is asked for sockets. It leaves when this closes.
pub struct Sockets(UnixStream);

impl Sockets {
    pub(super) fn new(line: UnixStream) -> io::Result<Self> {
        line.set_read_timeout(Some(PATIENCE))?;
        Ok(Self(line))
    }

    /// One of this address's family.
    pub fn tcp(&self, address: IpAddr) -> io::Result<TcpSocket> {
        let kind = if address.is_ipv4() { SocketKind::Tcp4 } else { SocketKind::Tcp6 };
        let socket = std::net::TcpStream::from(self.open(kind)?);
        socket.set_nonblocking(true)?;
        Ok(TcpSocket::from_std_stream(socket))
    }

    pub fn listeners(&self) -> io::Result<Listeners> {
        self.open(SocketKind::Diagnostics).map(Listeners)
    }

    fn open(&self, kind: SocketKind) -> io::Result<OwnedFd> {
        (&self.0).write_all(&[kind as u8])?;
        match handover::receive(self.0.as_fd()) {
            Ok(mut passed) => passed.pop().ok_or(io::ErrorKind::Unsupported.into()),
            Err(error) => {
                // A late answer would be taken for the next one.
                self.0.shutdown(Shutdown::Both)?;
                Err(error)
            }
        }
    }
}

/// In the keeper: answers each request, with no socket if it cannot make one.
pub fn supply_sockets(mut line: UnixStream) -> io::Result<()> {
    let mut request = [0];
    while line.read_exact(&mut request).is_ok() {
        match SocketKind::ALL.get(usize::from(request[0])).map(|kind| kind.open()) {
            Some(Ok(socket)) => handover::send(&line, &[socket.as_fd()])?,
            Some(Err(_)) | None => line.write_all(b" ")?,
        }
    }
    Ok(())
}
