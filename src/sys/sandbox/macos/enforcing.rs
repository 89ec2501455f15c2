//! Starting commands under `sandbox-exec`.

use std::io;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use super::{profile, proof};
use crate::sys::debug_log::LogErr;
use crate::sys::sandbox::backend::Backend;
use crate::sys::sandbox::rules::Sandbox;

/// By its full path, so that nothing on `PATH` can take its place.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

static HOLDS: LazyLock<bool> = LazyLock::new(|| proof::holds(run).log_err() == Some(true));

pub fn backend() -> Backend {
    if *HOLDS { Backend::Seatbelt } else { Backend::Broken }
}

/// The words that go before a command's own.
pub fn wrapper(sandbox: &Sandbox) -> Vec<String> {
    [vec![SANDBOX_EXEC.to_owned()], profile::arguments(sandbox)].concat()
}

/// The wrapper does it all.
pub fn confine(_: &mut Command, _: Sandbox) -> io::Result<()> {
    Ok(())
}

fn run(sandbox: &Sandbox, mut command: Vec<String>) -> io::Result<Vec<u8>> {
    let mut arguments = profile::arguments(sandbox);
    arguments.append(&mut command);
    Ok(Command::new(SANDBOX_EXEC).args(arguments).stdin(Stdio::null()).output()?.stdout)
}
