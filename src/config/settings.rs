//! The settings as typed values, resolved once from their layers.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::answer_schema::AnswerSchema;
use super::imports::Imports;
use super::knowledge::{MemorySettings, SearchSettings};
use super::layers::Layers;
use super::model::Model;
use super::role::Role;
use super::rules::{self, RuleLine};
use super::secrets::Secrets;
use super::source::Source;
use super::values::expand_home;
use crate::protocol::{Approve, Failure, Mode, Pruning, Result, Runtime, SandboxKind, StorePlace};
use crate::sys::Canonical;
use crate::text::t;

const DEFAULT_COMMAND_SECONDS: u64 = 120;
const DEFAULT_OUTPUT_BYTES: u64 = 32_000;
/// No setting or window makes a tool result shorter than this.
const LEAST_OUTPUT_BYTES: u64 = 1000;

/// All that the user has set, with defaults filled in. docs/settings.md names the variables.
#[derive(Clone, Debug)]
pub struct Settings {
    /// elpis's own folder, usually `~/.elpis`.
    pub home: PathBuf,
    /// The folder that elpis works in, as a real path.
    pub workspace: PathBuf,
    /// The model that the user talks to, if one is set.
    pub chat: Option<Model>,
    /// What the names of its variables start with.
    pub chat_prefix: String,
    /// The model that takes the steps that follow tool results, and housekeeping.
    pub tool: Option<Model>,
    /// What `/model` can switch to.
    pub providers: Vec<Model>,
    /// The command line named the chat model, which beats a resumed session's choice.
    pub model_is_given: bool,
    /// `--trust` was given, so the project's files are used without asking.
    pub trusts_project: bool,
    pub imports: Imports,
    /// One more file of MCP servers.
    pub mcp_file: Option<PathBuf>,
    pub project_names_mcp_file: bool,
    pub search: SearchSettings,
    pub memory: MemorySettings,
    pub secrets: Secrets,
    pub system_prompt: Option<String>,
    /// `None` leaves a resumed session in the mode that it had.
    pub mode: Option<Mode>,
    /// `None` leaves a resumed session with the runtime that it had.
    pub runtime: Option<Runtime>,
    /// Starts the ACP agent of the `custom` runtime.
    pub runtime_command: Option<String>,
    pub approve: Approve,
    /// The rules in flags and variables. `RulesFile` has the others.
    pub rules: Vec<RuleLine>,
    pub sandbox: SandboxKind,
    pub network: bool,
    /// More places that a sandboxed command may write to.
    pub writable: Vec<PathBuf>,
    /// The folders of `--add-dir`, as real paths.
    pub added_folders: Vec<PathBuf>,
    /// The user's own files that settings are read from.
    pub files: Vec<PathBuf>,
    /// For a subagent on a copy: what it must leave alone of the checkout that was copied.
    pub closed: Vec<PathBuf>,
    /// A cap on one turn, as are `max_cost` and `max_steps`.
    pub token_budget: Option<u64>,
    pub max_cost: Option<f64>,
    pub store: StorePlace,
    /// Enter inserts a newline.
    pub multi_mode: bool,
    pub pruning: Pruning,
    /// The most messages that stay verbatim behind a checkpoint.
    pub tail_messages: Option<u64>,
    pub max_steps: Option<u64>,
    pub command_timeout: Duration,
    /// Bytes of one tool result that the model is shown.
    pub output_limit: usize,
    /// The command of `--until`.
    pub until: Option<String>,
    /// The project's usual check.
    pub check: Option<CheckCommand>,
    pub answer_schema: Option<AnswerSchema>,
}

/// A command that elpis runs itself, to check the model's work.
#[derive(Clone, Debug)]
pub struct CheckCommand {
    pub command: String,
    /// One from a project's settings has to pass the gate.
    pub is_users_own: bool,
}

impl Settings {
    /// Reads every setting. A bad value is an error that names its variable and its source.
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
            imports: Imports::resolve(layers)?,
            mcp_file: layers.path("MCP_FILE_PATH")?.map(|path| layers.workspace.join(path)),
            project_names_mcp_file: layers.source("MCP_FILE_PATH").is_some_and(Source::is_project),
            search: SearchSettings::resolve(layers)?,
            memory: MemorySettings::resolve(layers)?,
            secrets: Secrets::find(layers),
            system_prompt: layers.text("SYSTEM_PROMPT")?,
            mode: mode(layers)?,
            runtime: layers.word("ELPIS_RUNTIME")?,
            runtime_command: layers.text("ELPIS_RUNTIME_COMMAND")?,
            approve: approve(layers)?,
            rules: rules::given(layers)?,
            sandbox: layers.safety("ELPIS_SANDBOX")?,
            network: layers.switch("ELPIS_NETWORK")?.unwrap_or(false),
            writable: writable_folders(layers)?,
            added_folders: layers
                .flags
                .added_folders
                .iter()
                .map(|path| real_folder(path))
                .collect::<Result<_>>()?,
            files: given_files(layers),
            closed: Vec::new(),
            token_budget: layers.cap("ELPIS_TOKEN_BUDGET", Layers::count)?,
            max_cost: layers.cap("ELPIS_MAX_COST", Layers::amount)?,
            store: layers.word("ELPIS_STORE")?.unwrap_or_default(),
            multi_mode: layers.switch("ELPIS_MULTI_MODE")?.unwrap_or(false),
            pruning: layers.word("ELPIS_PRUNE")?.unwrap_or_default(),
            tail_messages: layers.count("MAX_MEMORY_MESSAGES")?,
            max_steps: layers.cap("ELPIS_MAX_STEPS", Layers::count)?,
            command_timeout: command_timeout(layers)?,
            output_limit: output_limit(layers)?,
            until: layers.flags.until.clone(),
            check: layers.text("ELPIS_CHECK")?.map(|command| CheckCommand {
                command,
                is_users_own: !layers.source("ELPIS_CHECK").is_some_and(Source::is_project),
            }),
            answer_schema: layers
                .flags
                .output_schema
                .as_deref()
                .map(AnswerSchema::read)
                .transpose()?,
        })
    }

    /// Bytes of one result that the model is shown. A token is about four bytes, so a byte for
    /// each token of its `window` is at most a quarter of that.
    pub fn result_limit(&self, window: u64) -> usize {
        self.output_limit.min(window.max(LEAST_OUTPUT_BYTES) as usize)
    }

    /// The chat model, or a failure that says how to set one.
    pub fn required_chat(&self) -> Result<&Model> {
        if let Some(model) = &self.chat {
            return Ok(model);
        }
        let file = self.home.join(".env");
        let message = t!("settings.no_model", prefix = self.chat_prefix, file = file.display());
        Err(Failure::settings(message))
    }
}

/// The mode that was asked for. A project may narrow the user's mode, and never widen it.
fn mode(layers: &Layers) -> Result<Option<Mode>> {
    let Some(wanted) = layers.word::<Mode>("ELPIS_MODE")? else { return Ok(None) };
    let users_own = layers.without_project().word::<Mode>("ELPIS_MODE")?;
    let is_allowed = match users_own {
        Some(own) => own.covers(wanted),
        // `auto` would widen the mode of a resumed session.
        None => wanted != Mode::Auto,
    };
    Ok(if is_allowed { Some(wanted) } else { users_own })
}

/// A project may take away from what the user approves, and never add to it.
fn approve(layers: &Layers) -> Result<Approve> {
    let wanted: Approve = layers.word("ELPIS_APPROVE")?.unwrap_or_default();
    Ok(wanted.within(layers.without_project().word("ELPIS_APPROVE")?.unwrap_or_default()))
}

/// Where a folder that the user named really is.
pub fn real_folder(path: &Path) -> Result<PathBuf> {
    let real = path.canonical().ok().filter(|real| real.is_dir());
    real.ok_or_else(|| Failure::usage(t!("folder.not_a_folder", path = path.display())))
}

fn writable_folders(layers: &Layers) -> Result<Vec<PathBuf>> {
    let list = layers.text("ELPIS_WRITABLE")?.unwrap_or_default();
    let mut folders = Vec::new();
    for folder in std::env::split_paths(&list) {
        let folder = folder.to_string_lossy();
        if !folder.trim().is_empty() {
            folders.push(expand_home(folder.trim()));
        }
    }
    Ok(folders)
}

fn given_files(layers: &Layers) -> Vec<PathBuf> {
    match layers.flags.env_file.as_ref().map(|path| path.canonical()) {
        Some(Ok(real)) => vec![real],
        Some(Err(_)) | None => Vec::new(),
    }
}

fn command_timeout(layers: &Layers) -> Result<Duration> {
    let seconds = layers.count("ELPIS_COMMAND_TIMEOUT")?.unwrap_or(DEFAULT_COMMAND_SECONDS);
    Ok(Duration::from_secs(seconds))
}

fn output_limit(layers: &Layers) -> Result<usize> {
    let bytes = layers.count("ELPIS_OUTPUT_LIMIT")?.unwrap_or(DEFAULT_OUTPUT_BYTES);
    Ok(bytes.max(LEAST_OUTPUT_BYTES) as usize)
}
