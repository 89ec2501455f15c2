//! Which of other agents' files are read.

use std::path::PathBuf;

use super::layers::Layers;
use super::trust::Trust;
use crate::protocol::Result;

/// Where other agents' files are read from.
#[derive(Clone, Debug, Default)]
pub struct Imports {
    /// The project's are read. `ELPIS_IMPORT=off` reads none at all.
    pub is_on: bool,
    /// The user's own `~/.claude`, once they have agreed to it.
    pub claude: Option<PathBuf>,
    /// The same for `~/.codex`.
    pub codex: Option<PathBuf>,
    /// The trusted `env` of Claude Code's settings, once a session has asked about it.
    pub variables: Vec<(String, String)>,
}

impl Imports {
    pub(super) fn resolve(layers: &Layers) -> Result<Self> {
        let is_on = layers.switch("ELPIS_IMPORT")?.unwrap_or(true);
        if is_on && Self::trust(layers).answer() == Some(true) {
            return Ok(Self::with_users_own());
        }
        Ok(Self { is_on, ..Self::default() })
    }

    /// What would be read after a yes.
    pub fn with_users_own() -> Self {
        let folder = |variable: &str, usual: &str| match std::env::var_os(variable) {
            Some(chosen) if !chosen.is_empty() => Some(PathBuf::from(chosen)),
            _ => Some(std::env::home_dir()?.join(usual)),
        };
        Self {
            is_on: true,
            claude: folder("CLAUDE_CONFIG_DIR", ".claude"),
            codex: folder("CODEX_HOME", ".codex"),
            variables: Vec::new(),
        }
    }

    /// The question whether to read the user's own files.
    pub fn trust(layers: &Layers) -> Trust {
        Trust::new(&layers.home, "imports", &layers.home, "")
    }
}
