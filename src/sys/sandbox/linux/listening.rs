//! Asking the kernel which ports are listened on. `/proc/net/tcp` says the same, but goes through
//! every connection of the machine to do so, which is too slow to come before each command.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::OwnedFd;

use rustix::net::netlink::SOCK_DIAG;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, socket_with};

// The layout is in sock_diag(7).
const HEADER: usize = 16;
const REQUEST: usize = HEADER + 56;
const BY_FAMILY: u16 = 20;
const DUMP: u16 = 0x301;
const LISTEN: u32 = 1 << 10;
const INET: u8 = libc::AF_INET as u8;
const INET6: u8 = libc::AF_INET6 as u8;

/// The way to ask who listens in one network namespace, which is that of the socket.
pub struct Listeners(pub(super) OwnedFd);

impl Listeners {
    /// In this process's own namespace.
    pub fn of_machine() -> io::Result<Self> {
        let flags = SocketFlags::CLOEXEC;
        Ok(Self(socket_with(AddressFamily::NETLINK, SocketType::DGRAM, flags, Some(SOCK_DIAG))?))
    }

    /// Each TCP port that can be reached over loopback, and the address to reach it at.
    pub fn ports(&self) -> io::Result<BTreeMap<u16, IpAddr>> {
        let mut ports = BTreeMap::new();
        for family in [INET6, INET] {
            rustix::net::send(&self.0, &request(family), SendFlags::empty())?;
            while read_some(&self.0, &mut ports)? {}
        }
        Ok(ports)
    }
}

fn request(family: u8) -> [u8; REQUEST] {
    let mut request = [0; REQUEST];
    request[..4].copy_from_slice(&(REQUEST as u32).to_ne_bytes());
    request[4..6].copy_from_slice(&BY_FAMILY.to_ne_bytes());
    request[6..8].copy_from_slice(&DUMP.to_ne_bytes());
    request[HEADER] = family;
    request[HEADER + 1] = libc::IPPROTO_TCP as u8;
    request[HEADER + 4..HEADER + 8].copy_from_slice(&LISTEN.to_ne_bytes());
    request
}

/// Reads one batch of the answer. Returns whether there are more.
fn read_some(diagnostics: &OwnedFd, ports: &mut BTreeMap<u16, IpAddr>) -> io::Result<bool> {
    let mut buffer = [0; 8192];
    let (length, _) = rustix::net::recv(diagnostics, &mut buffer, RecvFlags::DONTWAIT)?;
    let mut rest = &buffer[..length];
    while let (Some(length), Some(kind)) = (field(rest, 0), field(rest, 4)) {
        if u16::from_ne_bytes(kind) != BY_FAMILY {
            return Ok(false);
        }
        if let Some((port, address)) = rest.get(HEADER..).and_then(listener) {
            ports.insert(port, address);
        }
        let length = (u32::from_ne_bytes(length) as usize).next_multiple_of(4);
        rest = rest.get(length.max(HEADER)..).unwrap_or_default();
    }
    Ok(length > 0)
}

fn listener(message: &[u8]) -> Option<(u16, IpAddr)> {
    let port = u16::from_be_bytes(field(message, 4)?);
    let address = match *message.first()? {
        INET => IpAddr::from(field::<4>(message, 8)?),
        _ => IpAddr::from(field::<16>(message, 8)?).to_canonical(),
    };
    match address {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Some((port, Ipv4Addr::LOCALHOST.into())),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Some((port, Ipv6Addr::LOCALHOST.into())),
        IpAddr::V4(Ipv4Addr::LOCALHOST) | IpAddr::V6(Ipv6Addr::LOCALHOST) => Some((port, address)),
        IpAddr::V4(_) | IpAddr::V6(_) => None,
    }
}

fn field<const LENGTH: usize>(bytes: &[u8], at: usize) -> Option<[u8; LENGTH]> {
    bytes.get(at..)?.first_chunk().copied()
}
