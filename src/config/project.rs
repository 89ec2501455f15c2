//! A project's `.env`, which usually belongs to the project's own app.

use std::path::PathBuf;

use super::env_file::{self, Variables};
use super::model::SUFFIXES;
use super::{Layers, Model, Role, Trust, files};

const UNPREFIXED: [&str; 8] = [
    "SYSTEM_PROMPT",
    "LANG",
    "MCP_FILE_PATH",
    "MAX_MEMORY_MESSAGES",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "OLLAMA_HOST",
];

/// These move the user's data or loosen safety, so no project may set them.
const USER_ONLY: [&str; 6] = [
    "ELPIS_RUNTIME",
    "ELPIS_RUNTIME_COMMAND",
    "ELPIS_HOME",
    "ELPIS_ALLOW",
    "ELPIS_NETWORK",
    "ELPIS_WRITABLE",
];

fn under_roles(layers: &Layers, suffixes: &[&str]) -> Vec<String> {
    let names = |role: Role| {
        let prefix = role.prefix(layers);
        suffixes
            .iter()
            .map(move |suffix| format!("{prefix}_{suffix}"))
            .chain([role.prefix_variable()])
    };
    Role::ALL.into_iter().flat_map(names).collect()
}

/// Our variables, but for those that start with `ELPIS_`.
pub(super) fn variables(layers: &Layers) -> Vec<String> {
    under_roles(layers, &SUFFIXES).into_iter().chain(UNPREFIXED.map(str::to_owned)).collect()
}

#[derive(Clone, Debug)]
pub struct ProjectEnv {
    pub path: PathBuf,
    /// Our lines only.
    pub(super) variables: Variables,
}

impl ProjectEnv {
    /// The file in the workspace, or else at its repository's root, if it is meant for us.
    pub(super) fn find(layers: &Layers) -> Option<Self> {
        let root = super::project_root(&layers.workspace);
        [&layers.workspace, &root]
            .into_iter()
            .find_map(|folder| Self::read(folder.join(".env"), layers))
    }

    fn read(path: PathBuf, layers: &Layers) -> Option<Self> {
        let text = files::read_text(&path).ok().flatten().filter(|_| !layers.is_loaded(&path))?;
        let mut project = Self { variables: env_file::parse(&text), path };
        let merged = layers.with_project(&project);
        let (ours, telling) =
            (variables(&merged), under_roles(&merged, &["MODEL", "BASE_URL", "MODEL_PROVIDER"]));
        project.variables.retain(|name, value| {
            let known = name.starts_with("ELPIS_") || ours.contains(name);
            known && !USER_ONLY.contains(&name.as_str()) && value.as_deref() != Ok("")
        });
        project
            .variables
            .keys()
            .any(|name| name.starts_with("ELPIS_") || telling.contains(name))
            .then_some(project)
    }

    /// Our lines as the user is shown them, keys hidden.
    pub fn lines(&self) -> String {
        let line = |(name, value): (&String, &env_file::Value)| match value {
            Ok(value) if !name.ends_with("_API_KEY") => format!("{name}={value}"),
            _ => format!("{name}=…"),
        };
        self.variables.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// The models that would be used with this file.
    pub fn models(&self, layers: &Layers) -> Vec<Model> {
        let merged = layers.with_project(self);
        Role::ALL
            .into_iter()
            .filter_map(|role| Model::resolve(&merged, role).ok().flatten())
            .collect()
    }

    pub fn trust(&self, layers: &Layers) -> Trust {
        let values: Vec<_> =
            self.variables.iter().map(|(name, value)| (name, value.as_ref().ok())).collect();
        Trust::new(&layers.home, "env", &self.path, &serde_json::json!(values).to_string())
    }

    /// Each key of the user's that this file would send to an address of its own choosing.
    pub fn redirections(&self, layers: &Layers) -> Vec<(Model, Trust)> {
        let redirected = |model: Model| {
            let about = format!("{} {}", model.redirected_key()?.variable, model.endpoint.base_url);
            let trust =
                Trust::new(&layers.home, &format!("key {}", model.prefix), &self.path, &about);
            Some((model, trust))
        };
        self.models(layers).into_iter().filter_map(redirected).collect()
    }

    /// `--trust` stands in for the first dialog, never for the one about the user's key.
    pub(super) fn is_agreed(&self, layers: &Layers) -> bool {
        (layers.flags.trust || self.trust(layers).answer() == Some(true))
            && self.redirections(layers).iter().all(|(_, trust)| trust.answer() == Some(true))
    }
}
