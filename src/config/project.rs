//! Finding a project's `.env`, and what the user must agree to before it is used.
//!
//! The file usually belongs to the project's own app, and anyone may have written it.

use std::path::PathBuf;

use super::layers::Layers;
use super::model::Model;
use super::repository::project_root;
use super::role::Role;
use super::source::ProjectEnv;
use super::trust::Trust;
use super::variables::{Names, is_secret_variable};
use super::vendors::VENDORS;
use super::{env_file, files};
use crate::sys::LogErr;

/// These move the user's data or loosen safety, so no project may set them.
const USER_ONLY: [&str; 7] = [
    "ELPIS_RUNTIME",
    "ELPIS_RUNTIME_COMMAND",
    "ELPIS_HOME",
    "ELPIS_IMPORT",
    "ELPIS_ALLOW",
    "ELPIS_NETWORK",
    "ELPIS_WRITABLE",
];

impl ProjectEnv {
    /// The file in the workspace, or else at its checkout's root, if it is meant for us.
    pub(super) fn find(layers: &Layers) -> Option<Self> {
        Self::read(layers.workspace.join(".env"), layers)
            .or_else(|| Self::read(project_root(&layers.workspace).join(".env"), layers))
    }

    fn read(path: PathBuf, layers: &Layers) -> Option<Self> {
        let text = files::read_text(&path).log_err()??;
        if layers.is_loaded(&path) {
            return None;
        }
        let mut project = Self { path, variables: env_file::parse(&text), forbidden: Vec::new() };
        // The file itself may choose the prefixes that its other lines use.
        let merged = layers.with_project(&project);
        let ours = Names::ours(&merged);
        project.variables.retain(|name, value| ours.contains(name) && value.as_deref() != Ok(""));
        project.forbidden = project.forbidden_names(&merged);
        project.variables.retain(|name, _| !project.forbidden.contains(name));
        let distinctive = Names::distinctive(&merged);
        let is_for_us = project.variables.keys().any(|name| distinctive.contains(name));
        is_for_us.then_some(project)
    }

    /// Those of its variables that count only in the user's own settings.
    fn forbidden_names(&self, merged: &Layers) -> Vec<String> {
        let mut user_only = Vec::from(USER_ONLY);
        for vendor in &VENDORS {
            let own = &vendor.variables;
            user_only.extend(own.headers);
            // With the prefix `OPENAI`, that vendor's variables are a role's, which a project may set.
            let is_roles = |name: &str| {
                Role::ALL.iter().any(|role| name.starts_with(&format!("{}_", role.prefix(merged))))
            };
            user_only
                .extend(own.other_key.filter(|name| !(name.ends_with("_KEY") && is_roles(name))));
            if let Some(address) = own.address
                && self.variables.contains_key(address)
                && !is_roles(address)
            {
                // The key beside it is a gateway's, and must not go to the vendor.
                user_only.push(address);
                user_only.extend(own.key);
            }
        }
        let is_forbidden = |name: &&String| {
            let is_prefixed_one = name.ends_with("_API_KEY_COMMAND") || name.ends_with("_HEADERS");
            is_prefixed_one || user_only.contains(&name.as_str())
        };
        self.variables.keys().filter(is_forbidden).cloned().collect()
    }

    /// Our lines as the user is shown them, keys hidden.
    pub fn lines(&self) -> String {
        let mut lines = Vec::new();
        for (name, value) in &self.variables {
            lines.push(match value {
                Ok(value) if !is_secret_variable(name) => format!("{name}={value}"),
                _ => format!("{name}=…"),
            });
        }
        lines.join("\n")
    }

    /// The models that would be used with this file.
    pub fn models(&self, layers: &Layers) -> Vec<Model> {
        let merged = layers.with_project(self);
        Role::ALL.into_iter().filter_map(|role| Model::resolve(&merged, role).log_err()?).collect()
    }

    /// The first question: whether to use our lines at all.
    pub fn trust(&self, layers: &Layers) -> Trust {
        let values: Vec<_> =
            self.variables.iter().map(|(name, value)| (name, value.as_ref().ok())).collect();
        Trust::new(&layers.home, "env", &self.path, &serde_json::json!(values).to_string())
    }

    /// A further question for each key of the user's that this file would send to an address of
    /// its own choosing.
    pub fn redirections(&self, layers: &Layers) -> Vec<(Model, Trust)> {
        let mut redirections = Vec::new();
        for model in self.models(layers) {
            let Some(key) = &model.endpoint.redirected else { continue };
            let kind = format!("key {}", model.prefix);
            let content = format!("{} {}", key.variable, model.endpoint.base_url);
            let trust = Trust::new(&layers.home, &kind, &self.path, &content);
            redirections.push((model, trust));
        }
        redirections
    }

    /// Whether every question has had a yes. `--trust` stands in for the first, and never for one
    /// about the user's key.
    pub(super) fn is_agreed(&self, layers: &Layers) -> bool {
        (layers.flags.trust || self.trust(layers).answer() == Some(true))
            && self.redirections(layers).iter().all(|(_, trust)| trust.answer() == Some(true))
    }
}
