//! The main job on whatever system this is, against a scripted model server on loopback.
//!
//! Commands use only bash's builtins, since no more than those run under Wine. To try an installed
//! elpis instead of the one that was built, name it in `ELPIS_TEST_BINARY`.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod commands;
mod files;
mod front_ends;
mod site;

#[path = "../it/support"]
#[expect(dead_code, reason = "the tests on Linux use the rest")]
mod support {
    pub mod checks;
    pub mod request;
    pub mod rules;
    pub mod server;
    pub mod step;
    pub mod wire;
}
