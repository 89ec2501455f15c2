//! Settings: where they come from, which source wins, and what they mean.

mod endpoint;
mod env_file;
pub mod files;
mod knowledge;
mod layers;
mod model;
mod project;
mod repository;
mod rules;
mod secrets;
mod trust;
mod vendors;

use std::path::PathBuf;
use std::time::Duration;

pub use endpoint::{Endpoint, Key};
pub use env_file::expand;
pub use layers::{Flags, Layers, Source, expand_home};
pub use model::{DEFAULT_WINDOW, Model, Price, Role, Thinking};
pub use project::ProjectEnv;
pub use repository::{linked_worktrees, project_root, repository_root};
pub use rules::{RuleLine, RulesFile};
pub use secrets::Secrets;
pub use trust::Trust;
pub use vendors::{VENDORS, Vendor};

use crate::protocol::{Approve, Failure, Mode, Result, SandboxKind, StorePlace};
use crate::text::t;

#[derive(Clone, Debug)]
pub struct Settings {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub chat: Option<Model>,
    pub chat_prefix: String,
    /// Takes the steps that follow tool results, and housekeeping.
    pub tool: Option<Model>,
    /// What `/model` can switch to.
    pub providers: Vec<Model>,
    /// The command line named the chat model, which beats a resumed session's choice.
    pub model_is_given: bool,
    /// `--trust`.
    pub trusts_project: bool,
    pub search: knowledge::SearchSettings,
    pub memory: knowledge::MemorySettings,
    pub secrets: Secrets,
    pub system_prompt: Option<String>,
    /// `None` leaves a resumed session in the mode that it had.
    pub mode: Option<Mode>,
    /// `None` leaves a resumed session with the runtime that it had.
    pub runtime: Option<crate::protocol::Runtime>,
    /// Starts the ACP agent of the `custom` runtime.
    pub runtime_command: Option<String>,
    pub approve: Approve,
    pub rules: Vec<RuleLine>,
    pub sandbox: SandboxKind,
    pub network: bool,
    /// More places that a sandboxed command may write to.
    pub writable: Vec<PathBuf>,
    /// The user's own files that settings are read from.
    pub files: Vec<PathBuf>,
    pub token_budget: Option<u64>,
    pub max_cost: Option<f64>,
    pub store: StorePlace,
    /// Enter inserts a newline.
    pub multi_mode: bool,
    pub pruning: crate::protocol::Pruning,
    /// The most messages that stay verbatim behind a checkpoint.
    pub tail_messages: Option<u64>,
    pub max_steps: Option<u64>,
    pub command_timeout: Duration,
    /// Bytes of one tool result that the model is shown.
    pub output_limit: usize,
}

impl Settings {
    /// Bytes of one result that the model is shown: at most a quarter of its window.
    pub fn result_limit(&self, window: u64) -> usize {
        self.output_limit.min(window.max(1000) as usize)
    }

    pub fn required_chat(&self) -> Result<&Model> {
        self.chat.as_ref().ok_or_else(|| {
            let file = self.home.join(".env");
            Failure::settings(t!(
                "settings.no_model",
                prefix = self.chat_prefix,
                file = file.display()
            ))
        })
    }

    pub fn resolve(layers: &Layers) -> Result<Self> {
        Ok(Self {
            home: layers.home.clone(),
            workspace: layers.workspace.clone(),
            chat: Model::resolve(layers, Role::Chat)?,
            chat_prefix: Role::Chat.prefix(layers),
            tool: Model::resolve(layers, Role::Tool)?,
            providers: Model::providers(layers),
            trusts_project: layers.flags.trust,
            model_is_given: layers.flags.model.is_some(),
            search: knowledge::SearchSettings::resolve(layers)?,
            memory: knowledge::MemorySettings::resolve(layers)?,
            secrets: Secrets::find(layers),
            system_prompt: layers.text("SYSTEM_PROMPT")?,
            mode: mode(layers)?,
            runtime: layers.word("ELPIS_RUNTIME")?,
            runtime_command: layers.text("ELPIS_RUNTIME_COMMAND")?,
            approve: layers.safety("ELPIS_APPROVE")?,
            rules: rules::given(layers)?,
            sandbox: layers.safety("ELPIS_SANDBOX")?,
            network: layers.switch("ELPIS_NETWORK")?.unwrap_or(false),
            writable: layers
                .text("ELPIS_WRITABLE")?
                .iter()
                .flat_map(|list| list.split(':'))
                .filter(|path| !path.trim().is_empty())
                .map(|path| expand_home(path.trim()))
                .collect(),
            files: layers
                .flags
                .env_file
                .iter()
                .filter_map(|path| path.canonicalize().ok())
                .collect(),
            token_budget: layers.cap("ELPIS_TOKEN_BUDGET", Layers::count)?,
            max_cost: layers.cap("ELPIS_MAX_COST", Layers::amount)?,
            store: layers.word("ELPIS_STORE")?.unwrap_or_default(),
            multi_mode: layers.switch("ELPIS_MULTI_MODE")?.unwrap_or(false),
            pruning: layers.word("ELPIS_PRUNE")?.unwrap_or_default(),
            tail_messages: layers.count("MAX_MEMORY_MESSAGES")?,
            max_steps: layers.cap("ELPIS_MAX_STEPS", Layers::count)?,
            command_timeout: Duration::from_secs(
                layers.count("ELPIS_COMMAND_TIMEOUT")?.unwrap_or(120),
            ),
            output_limit: layers
                .count("ELPIS_OUTPUT_LIMIT")?
                .map_or(32_000, |bytes| bytes.max(1000) as usize),
        })
    }
}

/// A project may narrow the user's mode, and never widen it.
fn mode(layers: &Layers) -> Result<Option<Mode>> {
    let Some(wanted) = layers.word::<Mode>("ELPIS_MODE")? else { return Ok(None) };
    let own = layers.without_project().word::<Mode>("ELPIS_MODE")?;
    Ok(if own.map_or(wanted != Mode::Auto, |own| own.covers(wanted)) { Some(wanted) } else { own })
}
