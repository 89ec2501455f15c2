//! The namespaces that a session's sandboxed commands run in.

use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};

use super::child::Child;
use super::messages::Report;
use crate::sys::LogErr;

/// Namespaces that last for a session, so that its commands share one private loopback.
pub struct Namespaces {
    user: File,
    network: File,
}

impl Namespaces {
    /// Has a keeper make them, and opens them so that they outlast it. `None` where the system
    /// does not allow them, or does not allow mounts in them.
    pub async fn create() -> Option<Self> {
        let mut holder = Child::hold_namespaces().await.log_err()?;
        let Report::Holding(pid) = holder.report().await else { return None };
        Some(Self {
            user: File::open(format!("/proc/{pid}/ns/user")).log_err()?,
            network: File::open(format!("/proc/{pid}/ns/net")).log_err()?,
        })
    }

    /// The value for `Sandbox::namespaces`, which is valid for as long as `self` lives.
    pub fn descriptors(&self) -> [RawFd; 2] {
        [self.user.as_raw_fd(), self.network.as_raw_fd()]
    }
}
