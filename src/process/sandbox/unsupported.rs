//! Systems for which there is no sandbox.

use std::io;
use std::process::Command;

use super::rules::Sandbox;

pub fn landlock_version() -> u32 {
    0
}

pub fn create_namespaces() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn confine(_: &mut Command, _: Sandbox) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
