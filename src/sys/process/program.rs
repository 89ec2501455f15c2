//! What to run, and how it ended.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::sys::sandbox::rules::Sandbox;

/// The descriptor under which a program finds its side file. Scripts use far lower ones.
pub const SIDE_FILE: i32 = 213;

/// A program to run, and the conditions to run it in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    /// The program's name or path, and then its arguments.
    pub arguments: Vec<String>,
    pub sandbox: Option<Sandbox>,
    /// The working folder. A keeper is given it apart, since it need not be UTF-8.
    #[serde(skip)]
    pub folder: PathBuf,
    /// Variables for the program only. The keeper must not obey one such as `LD_PRELOAD`.
    pub env: Vec<(String, String)>,
    /// Variables of ours that the program must not inherit.
    pub unset: Vec<String>,
    /// Its standard input is a terminal, which is to be its controlling one.
    pub has_terminal: bool,
}

/// What became of a child.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Report {
    /// The program has ended. With `leftover`, some of its children are still running.
    Exited { status: i32, leftover: bool },
    /// It could not be started, for this reason.
    NotStarted(String),
    /// The keeper with this id is in new namespaces.
    Holding(u32),
}
