//! Tests of the real binary, against a scripted model server on loopback.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod architecture;
mod exec;
mod locales;
mod sessions;
mod settings;
#[expect(dead_code)]
mod support;
mod terminal;
mod tools;
