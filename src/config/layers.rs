//! The sources of settings, highest first, and typed look-ups through them.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use super::env_file::{self, Variables};
use super::{ProjectEnv, files};
use crate::protocol::{Failure, Result, Word};
use crate::text::{i18n, t};

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Flag,
    File(PathBuf),
    Environment,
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
    pub rules: Vec<(crate::protocol::Effect, String)>,
    /// Each under the name of its variable.
    pub values: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug)]
pub struct Layers {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub flags: Flags,
    /// The project's `.env`, if it has lines of ours that are not in use.
    pub untrusted: Option<ProjectEnv>,
    layers: Vec<(Source, Variables)>,
}

impl Layers {
    pub fn load(flags: Flags) -> Result<Self> {
        let environment: Variables = std::env::vars_os()
            .filter_map(|(name, value)| {
                Some((name.into_string().ok()?, Ok(value.into_string().ok()?)))
            })
            .collect();
        let given =
            flags.values.iter().map(|(name, value)| ((*name).to_owned(), Ok(value.clone())));
        let mut layers = vec![(Source::Flag, given.collect())];
        if let Some(path) = &flags.env_file {
            let missing = || Failure::settings(t!("settings.no_file", path = path.display()));
            layers.push((Source::File(path.clone()), read_own(path)?.ok_or_else(missing)?));
        }
        layers.push((Source::Environment, environment));

        let folder = flags.workspace.clone().unwrap_or_else(|| ".".into());
        let workspace = folder.canonicalize().ok().filter(|path| path.is_dir());
        let workspace = workspace
            .ok_or_else(|| Failure::usage(t!("settings.no_workspace", path = folder.display())))?;
        let mut loaded = Self { home: PathBuf::new(), workspace, flags, untrusted: None, layers };

        let home =
            loaded.path("ELPIS_HOME")?.or_else(|| Some(std::env::home_dir()?.join(".elpis")));
        let home = home.ok_or_else(|| Failure::settings(t!("settings.no_home")))?;
        loaded.home = home.canonicalize().or_else(|_| std::path::absolute(&home)).unwrap_or(home);
        let own = loaded.home.join(".env");
        let variables = read_own(&own)?.unwrap_or_default();
        loaded.layers.push((Source::File(own), variables));

        loaded.untrusted = ProjectEnv::find(&loaded);
        Ok(match &loaded.untrusted {
            Some(project) if project.is_agreed(&loaded) => loaded.with_project(project),
            _ => loaded,
        })
    }

    /// These layers and the project's, which stands above the home's.
    pub fn with_project(&self, project: &ProjectEnv) -> Self {
        let mut layers = self.layers.clone();
        layers.insert(
            layers.len() - 1,
            (Source::Project(project.path.clone()), project.variables.clone()),
        );
        Self { layers, untrusted: None, ..self.clone() }
    }

    pub(super) fn is_loaded(&self, path: &Path) -> bool {
        let real = path.canonicalize().ok();
        self.layers.iter().any(
            |(source, _)| matches!(source, Source::File(file) if file.canonicalize().ok() == real),
        )
    }

    /// Every setting of a variable, highest first. An empty value is unset.
    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = (&env_file::Value, &Source)> {
        let found = self
            .layers
            .iter()
            .filter_map(move |(source, variables)| Some((variables.get(name)?, source)));
        found.filter(|(value, _)| value.as_ref().map_or(true, |text| !text.trim().is_empty()))
    }

    pub fn source(&self, name: &str) -> Option<&Source> {
        self.all(name).next().map(|(_, source)| source)
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.parsed(name, String::new, |text| Some(text.to_owned()))
    }

    /// `expected` describes the values that `parse` takes.
    pub fn parsed<T>(
        &self,
        name: &str,
        expected: impl Fn() -> String,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some((value, source)) = self.all(name).next() else { return Ok(None) };
        let malformed = |line| {
            Failure::settings(t!("settings.malformed", source = source, line = line, name = name))
        };
        let text = value.as_ref().map_err(malformed)?.trim();
        parse(text).map(Some).ok_or_else(|| {
            Failure::settings(t!(
                "settings.invalid",
                name = name,
                value = text,
                source = source,
                expected = expected()
            ))
        })
    }

    pub fn path(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(self.text(name)?.map(|text| expand_home(&text)))
    }

    pub fn word<T: Word>(&self, name: &str) -> Result<Option<T>> {
        self.parsed(name, || T::words().join(", "), T::from_word)
    }

    /// A setting that a project may make stricter, and never looser.
    pub fn safety<T: Word + Ord + Default>(&self, name: &str) -> Result<T> {
        Ok(T::min(
            self.word(name)?.unwrap_or_default(),
            self.without_project().word(name)?.unwrap_or_default(),
        ))
    }

    /// A cap, which a project may lower and never raise.
    pub fn cap<T: PartialOrd>(
        &self,
        name: &str,
        read: fn(&Self, &str) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (wanted, own) = (read(self, name)?, read(&self.without_project(), name)?);
        Ok(own.filter(|own| Some(own) < wanted.as_ref()).or(wanted))
    }

    /// What the user has said, whatever the project says.
    pub(super) fn without_project(&self) -> Cow<'_, Self> {
        let mut own = Cow::Borrowed(self);
        if let Some(at) = self.layers.iter().position(|(source, _)| source.is_project()) {
            own.to_mut().layers.remove(at);
        }
        own
    }

    /// Each of our variables that is set, with its value and its source.
    pub fn listing(&self) -> Vec<(String, String, &Source)> {
        let ours = super::project::variables(self);
        let names: std::collections::BTreeSet<&String> =
            self.layers.iter().flat_map(|(_, variables)| variables.keys()).collect();
        let names =
            names.into_iter().filter(|name| name.starts_with("ELPIS_") || ours.contains(name));
        names
            .filter_map(|name| {
                self.all(name).next().map(|(value, source)| {
                    (name.clone(), value.clone().unwrap_or_default(), source)
                })
            })
            .collect()
    }

    /// The prefixes under which the user's own files name a model.
    pub(super) fn prefixes(&self) -> std::collections::BTreeSet<String> {
        let files = self.layers.iter().filter(|(source, _)| matches!(source, Source::File(_)));
        let names = files.flat_map(|(_, variables)| variables.keys());
        names.filter_map(|name| name.strip_suffix("_MODEL")).map(str::to_owned).collect()
    }

    /// A prefix for the chat model whose saved variables no higher source would override, so that a
    /// key from elsewhere cannot go to the new address.
    pub fn free_prefix(&self) -> Option<String> {
        let (own, chat) = (Source::File(self.home.join(".env")), super::Role::Chat);
        let is_free = |name: &str| self.source(name).is_none_or(|source| *source == own);
        let prefixes =
            [Some(chat.prefix(self)), is_free(&chat.prefix_variable()).then(|| "SAVED".to_owned())];
        prefixes.into_iter().flatten().find(|prefix| {
            ["MODEL", "MODEL_PROVIDER", "BASE_URL", "API_KEY"]
                .iter()
                .all(|suffix| is_free(&format!("{prefix}_{suffix}")))
        })
    }

    /// Adds lines to the user's own file, where they override earlier ones.
    pub fn save(&mut self, lines: &[(String, String)]) -> Result<PathBuf> {
        let path = self.home.join(".env");
        let mut text = files::read_text(&path)?.unwrap_or_default();
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.extend(
            lines.iter().map(|(name, value)| format!("{name}={}\n", serde_json::json!(value))),
        );
        files::write_private(&path, text)?;
        self.layers.pop();
        self.layers.push((Source::File(path.clone()), read_own(&path)?.unwrap_or_default()));
        Ok(path)
    }

    pub fn switch(&self, name: &str) -> Result<Option<bool>> {
        self.parsed(name, || "on, off".to_owned(), parse_switch)
    }

    pub fn count(&self, name: &str) -> Result<Option<u64>> {
        self.parsed(name, || t!("expected.count"), parse_count)
    }

    pub fn amount(&self, name: &str) -> Result<Option<f64>> {
        self.parsed(name, || t!("expected.number"), parse_amount)
    }

    /// A file's `LANG` beats the system's, which is set whether the user means it or not.
    pub fn language(&self) -> String {
        let chosen = self.all("LANG").filter(|(_, source)| **source != Source::Environment);
        let locale = chosen.chain(self.all("LANG")).find_map(|(value, _)| value.as_ref().ok());
        locale
            .and_then(|locale| i18n::language_of(locale.trim()))
            .unwrap_or_else(|| "en".to_owned())
    }
}

/// One of the user's own files, where `${NAME}` may refer to another line or the environment.
fn read_own(path: &Path) -> Result<Option<Variables>> {
    let Some(raw) = files::read_text(path)?.as_deref().map(env_file::parse) else {
        return Ok(None);
    };
    let expanded = raw.iter().map(|(own, value)| {
        let lookup = |name: &str| {
            raw.get(name)
                .filter(|_| name != own)
                .and_then(|value| value.clone().ok())
                .or_else(|| std::env::var(name).ok())
        };
        (own.clone(), value.clone().map(|value| env_file::expand(&value, lookup)))
    });
    Ok(Some(expanded.collect()))
}

pub fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

pub(super) fn parse_switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "on" | "true" | "yes" | "1" => Some(true),
        "off" | "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// `128000`, `128_000`, `128,000` or `128k`; never zero.
pub(super) fn parse_count(text: &str) -> Option<u64> {
    let text = text.replace(['_', ','], "").to_ascii_lowercase();
    let scaled = [("k", 1_000), ("m", 1_000_000)]
        .into_iter()
        .find_map(|(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    let (digits, scale) = scaled.unwrap_or((&text, 1));
    digits.parse::<u64>().ok()?.checked_mul(scale).filter(|count| (1..1 << 40).contains(count))
}

pub(super) fn parse_amount(text: &str) -> Option<f64> {
    text.trim()
        .trim_start_matches('$')
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
}
