//! The sandbox on Linux, in three layers. Landlock decides which files can be opened (`files`),
//! and seccomp which sockets can be made (`syscalls`). `mounts` do what Landlock cannot: they close
//! a path beneath an open one, and guard modes and times. They also put `layers` over caches.

mod files;
mod layers;
mod listening;
mod mounts;
mod namespaces;
mod own_port;
mod sockets;
mod splice;
mod stand_ins;
mod syscalls;
mod version;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

pub use listening::Listeners;
pub use mounts::create_namespaces;
pub use namespaces::Namespaces;
pub use own_port::OwnPort;
pub use sockets::{Sockets, supply_sockets};
pub use splice::copy_all;
pub use version::backend;
use version::landlock_version;

use super::rules::Sandbox;

/// The words that go before a command's own. `confine` needs none.
pub fn wrapper(_: &Sandbox) -> Vec<String> {
    Vec::new()
}

/// Has the command enter the sandbox as it starts.
///
/// This is called in the keeper, while it has one thread. The keeper itself stays outside the
/// sandbox, where the command cannot trace or signal it.
pub fn confine(command: &mut Command, sandbox: Sandbox) -> io::Result<()> {
    let filter = syscalls::filter(&sandbox, landlock_version()).map_err(io::Error::other)?;
    // SAFETY: the keeper has a single thread, so its forked child may run any code.
    unsafe {
        command.pre_exec(move || {
            if let Some(namespaces) = sandbox.namespaces {
                mounts::enter(namespaces, &sandbox)?;
            }
            let ruleset = files::ruleset(&sandbox).map_err(io::Error::other)?;
            close_inherited_files();
            drop_privileges(&sandbox)?;
            let status = ruleset.restrict_self().map_err(io::Error::other)?;
            if status.ruleset == landlock::RulesetStatus::NotEnforced {
                return Err(io::ErrorKind::Unsupported.into());
            }
            seccompiler::apply_filter(&filter).map_err(io::Error::other)
        });
    }
    Ok(())
}

/// Closes what elpis itself was started with, which would be open whatever the rules say.
fn close_inherited_files() {
    // SAFETY: the call takes no pointer, and with this flag closes nothing before the exec.
    unsafe { libc::syscall(libc::SYS_close_range, 3_u32, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

/// Root keeps what it takes to work with files of any owner, and nothing that could undo a mount.
fn drop_privileges(sandbox: &Sandbox) -> io::Result<()> {
    let mut kept = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::KILL
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID
        | CapabilitySet::NET_BIND_SERVICE;
    if sandbox.binds_root {
        kept -= CapabilitySet::DAC_OVERRIDE;
    }
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        *set &= kept;
    }
    Ok(set_capabilities(None, sets)?)
}
