//! Reading the layers from the process and the disk, and saving to the user's own file.

use std::path::{Path, PathBuf};

use super::env_file::{self, Variables};
use super::files;
use super::layers::{Layer, Layers};
use super::role::Role;
use super::source::{Flags, ProjectEnv, Source};
use crate::protocol::{Failure, Result};
use crate::sys::Canonical;
use crate::text::t;

impl Layers {
    /// Reads every source. The project's `.env` is a layer only if the user has agreed to it.
    pub fn load(flags: Flags) -> Result<Self> {
        let mut layers = vec![flag_layer(&flags)];
        if let Some(path) = &flags.env_file {
            let Some(variables) = read_own_file(path)? else {
                return Err(Failure::settings(t!("settings.no_file", path = path.display())));
            };
            layers.push(Layer { source: Source::File(path.clone()), variables });
        }
        layers.push(environment_layer());

        // The layers so far say where the home is, and the home holds the last one.
        let workspace = find_workspace(&flags)?;
        let mut loaded =
            Self { home: PathBuf::new(), workspace, flags, untrusted: None, ignored: None, layers };
        loaded.home = find_home(&loaded)?;
        loaded.layers.push(home_layer(&loaded.home)?);

        if let Some(project) = ProjectEnv::find(&loaded) {
            if project.is_agreed(&loaded) {
                return Ok(loaded.with_project(&project));
            }
            loaded.untrusted = Some(project);
        }
        Ok(loaded)
    }

    /// Adds variables to the user's own file, where they override earlier lines. Returns its path.
    pub fn save(&mut self, variables: &[(String, String)]) -> Result<PathBuf> {
        let path = self.home.join(".env");
        let mut text = files::read_text(&path)?.unwrap_or_default();
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        for (name, value) in variables {
            let quoted = serde_json::json!(value);
            text += &format!("{name}={quoted}\n");
        }
        files::write_private(&path, text)?;
        let saved = home_layer(&self.home)?;
        self.layers.pop();
        self.layers.push(saved);
        Ok(path)
    }

    /// A prefix to save a chat model under. No higher source may set its variables, or a key from
    /// there would go to the new address.
    pub fn free_prefix(&self) -> Option<String> {
        let own_file = Source::File(self.home.join(".env"));
        let is_free = |name: &str| self.source(name).is_none_or(|source| *source == own_file);
        let mut candidates = vec![Role::Chat.prefix(self)];
        if is_free(&Role::Chat.prefix_variable()) {
            candidates.push("SAVED".to_owned());
        }
        let suffixes =
            ["MODEL", "MODEL_PROVIDER", "BASE_URL", "API_KEY", "API_KEY_COMMAND", "HEADERS"];
        candidates
            .into_iter()
            .find(|prefix| suffixes.iter().all(|suffix| is_free(&format!("{prefix}_{suffix}"))))
    }
}

fn flag_layer(flags: &Flags) -> Layer {
    let given = flags.values.iter().map(|(name, value)| ((*name).to_owned(), Ok(value.clone())));
    Layer { source: Source::Flag, variables: given.collect() }
}

fn environment_layer() -> Layer {
    let mut variables = Variables::new();
    for (name, value) in std::env::vars_os() {
        if let Ok(name) = name.into_string()
            && let Ok(value) = value.into_string()
        {
            variables.insert(name, Ok(value));
        }
    }
    Layer { source: Source::Environment, variables }
}

fn home_layer(home: &Path) -> Result<Layer> {
    let path = home.join(".env");
    let variables = read_own_file(&path)?.unwrap_or_default();
    Ok(Layer { source: Source::File(path), variables })
}

fn find_workspace(flags: &Flags) -> Result<PathBuf> {
    let folder = flags.workspace.as_deref().unwrap_or(Path::new("."));
    match folder.canonical() {
        Ok(real) if real.is_dir() => Ok(real),
        _ => Err(Failure::usage(t!("settings.no_workspace", path = folder.display()))),
    }
}

fn find_home(layers: &Layers) -> Result<PathBuf> {
    let usual = || std::env::home_dir().map(|home| home.join(".elpis"));
    let Some(home) = layers.path("ELPIS_HOME")?.or_else(usual) else {
        return Err(Failure::settings(t!("settings.no_home")));
    };
    // It need not exist yet.
    Ok(home.canonical().or_else(|_| std::path::absolute(&home)).unwrap_or(home))
}

/// One of the user's own files, where `${NAME}` may refer to another line or the environment.
fn read_own_file(path: &Path) -> Result<Option<Variables>> {
    let Some(text) = files::read_text(path)? else { return Ok(None) };
    let written = env_file::parse(&text);
    let mut expanded = Variables::new();
    for (name, value) in &written {
        let lookup = |reference: &str| match written.get(reference) {
            Some(Ok(value)) if reference != name => Some(value.clone()),
            _ => std::env::var(reference).ok(),
        };
        expanded.insert(name.clone(), value.clone().map(|value| env_file::expand(&value, lookup)));
    }
    Ok(Some(expanded))
}
