//! What elpis asks of a keeper, in one line of JSON. The answer is a `Report`.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::sys::process::program::Program;

#[derive(Serialize, Deserialize)]
pub enum Order {
    Run {
        program: Box<Program>,
        folder: OsString,
        has_side_file: bool,
    },
    /// Make namespaces with these layers, and stay in them to supply sockets until that line closes.
    #[cfg(target_os = "linux")]
    HoldNamespaces(Vec<crate::sys::sandbox::rules::Layer>),
}
