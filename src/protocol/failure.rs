//! What the user is told when something is wrong.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A message in the user's language, with a stable code for programs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub code: String,
    pub message: String,
}

impl Notice {
    pub fn new(code: &str, message: String) -> Self {
        Self { code: code.to_owned(), message }
    }
}

/// Why something could not be done. The message names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn new(code: &str, message: String) -> Self {
        Self { code: code.to_owned(), message }
    }

    pub fn usage(message: String) -> Self {
        Self::new("usage", message)
    }

    pub fn settings(message: String) -> Self {
        Self::new("settings", message)
    }

    pub fn io(path: &std::path::Path, error: impl fmt::Display) -> Self {
        Self::new("io", format!("{}: {error}", path.display()))
    }

    pub fn exit_status(&self) -> u8 {
        if matches!(self.code.as_str(), "usage" | "settings") { 2 } else { 1 }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
