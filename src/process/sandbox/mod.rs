//! Confining a command. All code that depends on the operating system is below this module.

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod platform;

use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use platform::landlock_version;
pub(super) use platform::{confine, create_namespaces};

use super::{Program, Report, null};

/// What a command and its children are held to. Every path is real and exists.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sandbox {
    pub writable: Vec<PathBuf>,
    /// Can be neither read nor written.
    pub hidden: Vec<PathBuf>,
    /// Read-only, though they lie in a writable folder.
    pub frozen: Vec<PathBuf>,
    /// Files that are listed as usual, but cannot be opened.
    pub unreadable: Vec<PathBuf>,
    pub network: bool,
    /// The session's user and network namespaces.
    pub namespaces: Option<[RawFd; 2]>,
}

/// Namespaces that last for a session, so that its commands share one private loopback.
pub struct Namespaces([File; 2]);

impl Namespaces {
    /// `None` where the system does not allow them, or does not allow mounts in them.
    pub async fn create() -> Option<Self> {
        let holder = Program { folder: "/".into(), ..Program::default() };
        let mut child = holder.spawn([null().ok()?, null().ok()?, null().ok()?]).await.ok()?;
        let Report::Holding(pid) = child.report().await else { return None };
        let [user, network] =
            ["user", "net"].map(|kind| File::open(format!("/proc/{pid}/ns/{kind}")).ok());
        Some(Self([user?, network?]))
    }

    pub fn descriptors(&self) -> [RawFd; 2] {
        self.0.each_ref().map(AsRawFd::as_raw_fd)
    }
}
