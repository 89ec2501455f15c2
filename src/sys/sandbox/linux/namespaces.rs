//! The namespaces that a session's sandboxed commands run in.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use super::sockets::Sockets;
use crate::sys::debug_log::LogErr;
use crate::sys::process::program::Report;
use crate::sys::process::unix::child::Child;
use crate::sys::sandbox::rules::{Layer, Sandbox};

/// Namespaces that last for a session, so that its commands share one private loopback.
pub struct Namespaces {
    user: File,
    network: File,
    mounts: File,
    /// Those that could be mounted.
    layers: Vec<Layer>,
    sockets: Rc<Sockets>,
}

impl Namespaces {
    /// Has a keeper make them, and opens them so that they outlast it. `None` where the system
    /// does not allow them, or does not allow mounts in them.
    pub async fn create(mut layers: Vec<Layer>) -> Option<Self> {
        if cfg!(debug_assertions) && std::env::var_os("ELPIS_TEST_NO_NAMESPACES").is_some() {
            return None;
        }
        let (ours, theirs) = UnixStream::pair().log_err()?;
        let mut holder = Child::hold_namespaces(layers.clone(), theirs).await.log_err()?;
        let Report::Holding(pid) = holder.report().await else { return None };
        layers.retain(|layer| is_mounted(layer, pid));
        Some(Self {
            user: File::open(format!("/proc/{pid}/ns/user")).log_err()?,
            network: File::open(format!("/proc/{pid}/ns/net")).log_err()?,
            mounts: File::open(format!("/proc/{pid}/ns/mnt")).log_err()?,
            layers,
            sockets: Rc::new(Sockets::new(ours).log_err()?),
        })
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// Has the sandbox use them, with the layers whose folders are still there. It can then be used
    /// for as long as `self` lives.
    pub fn put_around(&self, sandbox: &mut Sandbox) {
        sandbox.namespaces = Some([self.user.as_raw_fd(), self.network.as_raw_fd()]);
        for layer in &self.layers {
            if layer.over.is_dir() && layer.view().is_dir() {
                sandbox.layers.push(layer.clone());
                sandbox.layer_mounts = Some(self.mounts.as_raw_fd());
            }
        }
    }

    pub fn sockets(&self) -> Rc<Sockets> {
        self.sockets.clone()
    }
}

/// Whether this process sees another file system at the layer's view than we do.
fn is_mounted(layer: &Layer, pid: u32) -> bool {
    let theirs = fs::metadata(format!("/proc/{pid}/root{}", layer.view().display()));
    match (theirs, layer.view().metadata()) {
        (Ok(theirs), Ok(ours)) => theirs.dev() != ours.dev(),
        _ => false,
    }
}
