//! Systems other than Linux, where commands have no private network.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;
use std::rc::Rc;

use tokio::net::TcpSocket;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

use super::rules::{Layer, Sandbox};

pub enum Namespaces {}

impl Namespaces {
    pub async fn create(_: Vec<Layer>) -> Option<Self> {
        None
    }

    pub fn layers(&self) -> &[Layer] {
        match *self {}
    }

    pub fn put_around(&self, _: &mut Sandbox) {
        match *self {}
    }

    pub fn sockets(&self) -> Rc<Sockets> {
        match *self {}
    }
}

pub enum Sockets {}

impl Sockets {
    pub fn tcp(&self, _: IpAddr) -> io::Result<TcpSocket> {
        match *self {}
    }

    pub fn listeners(&self) -> io::Result<Listeners> {
        match *self {}
    }
}

pub enum Listeners {}

impl Listeners {
    pub fn of_machine() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn ports(&self) -> io::Result<BTreeMap<u16, IpAddr>> {
        match *self {}
    }
}

/// No mark is needed, since a sandboxed command reaches no local port but its proxy's.
pub struct OwnPort;

impl OwnPort {
    pub fn mark(_: u16) -> Self {
        Self
    }

    pub fn is_marked(_: u16) -> bool {
        false
    }
}

/// Copies until the end of `from`.
pub async fn copy_all(from: &mut OwnedReadHalf, to: &mut OwnedWriteHalf) -> io::Result<()> {
    tokio::io::copy(from, to).await.map(drop)
}
