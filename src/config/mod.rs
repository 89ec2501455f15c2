//! Settings: where they come from, which source wins, and what they mean.

mod env_file;
pub mod files;
mod layers;
mod model;
mod project;
mod secrets;
mod trust;

use std::path::PathBuf;
use std::time::Duration;

pub use layers::{Flags, Layers, Source, expand_home};
pub use model::{Model, Role};
pub use project::ProjectEnv;
pub use secrets::Secrets;
pub use trust::Trust;

use crate::protocol::{Approve, Result, StorePlace};

#[derive(Clone, Debug)]
pub struct Settings {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub chat: Option<Model>,
    pub secrets: Secrets,
    pub language: String,
    pub system_prompt: Option<String>,
    pub approve: Approve,
    pub store: StorePlace,
    /// Enter inserts a newline.
    pub multi_mode: bool,
    pub max_steps: Option<u64>,
    pub command_timeout: Duration,
    /// Bytes of one tool result that the model is shown.
    pub output_limit: usize,
}

impl Settings {
    pub fn resolve(layers: &Layers) -> Result<Self> {
        Ok(Self {
            home: layers.home.clone(),
            workspace: layers.workspace.clone(),
            chat: Model::resolve(layers, Role::Chat)?,
            secrets: Secrets::find(layers),
            language: layers.language(),
            system_prompt: layers.text("SYSTEM_PROMPT")?,
            approve: layers.safety("ELPIS_APPROVE")?,
            store: layers.word("ELPIS_STORE")?.unwrap_or_default(),
            multi_mode: layers.switch("ELPIS_MULTI_MODE")?.unwrap_or(false),
            max_steps: layers.count("ELPIS_MAX_STEPS")?,
            command_timeout: Duration::from_secs(
                layers.count("ELPIS_COMMAND_TIMEOUT")?.unwrap_or(120),
            ),
            output_limit: layers
                .count("ELPIS_OUTPUT_LIMIT")?
                .map_or(32_000, |bytes| bytes.max(1000) as usize),
        })
    }
}

/// The root of the repository that holds this folder, or else the folder.
pub fn project_root(workspace: &std::path::Path) -> PathBuf {
    workspace
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .unwrap_or(workspace)
        .to_owned()
}
