//! Systems for which there is no sandbox.

use std::io;
use std::process::Command;

use super::rules::{Layer, Sandbox};

pub fn create_namespaces(_: &[Layer]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn confine(_: &mut Command, _: Sandbox) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
