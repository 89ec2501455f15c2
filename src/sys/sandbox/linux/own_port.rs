//! Marking the ports that elpis listens on, so that no elpis lets a sandboxed command reach them.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use crate::sys::debug_log::LogErr;

/// The mark on one port. It is a socket with no file, so other processes see it and it goes when
/// this one does.
pub struct OwnPort {
    _mark: Option<UnixDatagram>,
}

impl OwnPort {
    pub fn mark(port: u16) -> Self {
        Self { _mark: address(port).and_then(|mark| UnixDatagram::bind_addr(&mark)).log_err() }
    }

    pub fn is_marked(port: u16) -> bool {
        let look = |mark| UnixDatagram::unbound()?.connect_addr(&mark);
        match address(port).and_then(look) {
            Ok(()) => true,
            // Only a refusal shows that there is no mark.
            Err(error) => error.kind() != io::ErrorKind::ConnectionRefused,
        }
    }
}

fn address(port: u16) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("elpis-port-{port}"))
}
