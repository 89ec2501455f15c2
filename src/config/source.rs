//! The places that a setting can come from.

use std::fmt;
use std::path::PathBuf;

use super::env_file::Variables;
use crate::protocol::{Effect, Failure};
use crate::text::{self, t};

/// Where a variable was set.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Flag,
    /// One of the user's own files.
    File(PathBuf),
    Environment,
    /// The project's `.env`, which someone else may have written.
    Project(PathBuf),
}

impl Source {
    pub fn is_project(&self) -> bool {
        matches!(self, Self::Project(_))
    }

    /// The failure for a variable whose line in this source cannot be parsed.
    pub(super) fn malformed(&self, name: &str, line: usize) -> Failure {
        Failure::settings(t!("settings.malformed", source = self, line = line, name = name))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Flag => formatter.write_str(&t!("source.flag")),
            Self::Environment => formatter.write_str(&t!("source.environment")),
            Self::File(path) | Self::Project(path) => path.display().fmt(formatter),
        }
    }
}

/// What the command line says about settings.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub workspace: Option<PathBuf>,
    pub env_file: Option<PathBuf>,
    pub model: Option<String>,
    pub trust: bool,
    pub until: Option<String>,
    pub output_schema: Option<PathBuf>,
    pub added_folders: Vec<PathBuf>,
    pub rules: Vec<(Effect, String)>,
    /// The other flags, each under the name of its variable.
    pub values: Vec<(&'static str, String)>,
}

/// A project's `.env` that has settings for elpis.
#[derive(Clone, Debug)]
pub struct ProjectEnv {
    pub path: PathBuf,
    /// Only those that are elpis's, and that a project may set.
    pub(super) variables: Variables,
    /// The names of those that it may not set.
    pub(super) forbidden: Vec<String>,
}

/// The lines of a project's `.env` that were left out, since only the user may set them.
#[derive(Clone, Debug)]
pub struct Ignored {
    pub(super) path: PathBuf,
    pub(super) names: Vec<String>,
}

impl fmt::Display for Ignored {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names = self.names.join(&text::separator());
        formatter.write_str(&t!("settings.user_only", path = self.path.display(), names = names))
    }
}
