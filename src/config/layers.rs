//! The sources of settings, highest first, and typed look-ups through them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::env_file::{Value, Variables};
use super::source::{Flags, Ignored, ProjectEnv, Source};
use super::values::{expand_home, parse_amount, parse_count, parse_switch};
use crate::protocol::{Failure, Result, Word};
use crate::sys::Canonical;
use crate::sys::terminal::system_locale;
use crate::text::{self, i18n, t};

/// The variables of one source.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub source: Source,
    pub variables: Variables,
}

/// Every source of settings, still as text. A look-up gives the highest source's value, or `None`
/// if no source sets the variable, and fails if that value is of the wrong kind.
#[derive(Clone, Debug)]
pub struct Layers {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub flags: Flags,
    /// The project's `.env`, if it has lines of ours that are not in use.
    pub untrusted: Option<ProjectEnv>,
    pub ignored: Option<Ignored>,
    /// Highest first. Once they are loaded, the last is the `.env` in the home.
    pub(super) layers: Vec<Layer>,
}

impl Layers {
    /// These layers and the project's, which stands above the home's.
    pub fn with_project(&self, project: &ProjectEnv) -> Self {
        let layer = Layer {
            source: Source::Project(project.path.clone()),
            variables: project.variables.clone(),
        };
        let mut merged = self.clone();
        merged.layers.insert(self.layers.len() - 1, layer);
        merged.untrusted = None;
        if !project.forbidden.is_empty() {
            let names = project.forbidden.clone();
            merged.ignored = Some(Ignored { path: project.path.clone(), names });
        }
        merged
    }

    /// What the user has said, whatever the project says.
    pub(super) fn without_project(&self) -> Cow<'_, Self> {
        let mut own = Cow::Borrowed(self);
        if let Some(index) = self.layers.iter().position(|layer| layer.source.is_project()) {
            own.to_mut().layers.remove(index);
        }
        own
    }

    /// Whether this file is one of the user's own, and so a layer already.
    pub(super) fn is_loaded(&self, path: &Path) -> bool {
        let real = path.canonical().ok();
        self.layers.iter().any(|layer| match &layer.source {
            Source::File(file) => file.canonical().ok() == real,
            Source::Flag | Source::Environment | Source::Project(_) => false,
        })
    }

    /// Every setting of a variable, highest first. An empty value is unset.
    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = (&Value, &Source)> {
        self.layers.iter().filter_map(move |layer| match layer.variables.get(name)? {
            Ok(text) if text.trim().is_empty() => None,
            value => Some((value, &layer.source)),
        })
    }

    /// The highest source that sets a variable.
    pub fn source(&self, name: &str) -> Option<&Source> {
        self.all(name).next().map(|(_, source)| source)
    }

    pub(super) fn outranks(&self, source: &Source, other: &Source) -> bool {
        let rank = |source: &Source| self.layers.iter().position(|layer| layer.source == *source);
        rank(source) < rank(other)
    }

    /// A variable as `parse` reads it. `expected` describes the values that it takes.
    pub fn parsed<T>(
        &self,
        name: &str,
        expected: impl Fn() -> String,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some((value, source)) = self.all(name).next() else { return Ok(None) };
        let text = value.as_ref().map_err(|line| source.malformed(name, *line))?.trim();
        match parse(text) {
            Some(parsed) => Ok(Some(parsed)),
            None => Err(Failure::settings(t!(
                "settings.invalid",
                name = name,
                value = text,
                source = source,
                expected = expected()
            ))),
        }
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.parsed(name, String::new, |text| Some(text.to_owned()))
    }

    pub fn path(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(self.text(name)?.map(|text| expand_home(&text)))
    }

    pub fn word<T: Word>(&self, name: &str) -> Result<Option<T>> {
        self.parsed(name, || T::words().join(&text::separator()), T::from_word)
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

    /// A setting whose values run from strict to loose. A project may make it stricter, and never
    /// looser.
    pub fn safety<T: Word + Ord + Default>(&self, name: &str) -> Result<T> {
        let wanted: T = self.word(name)?.unwrap_or_default();
        let users_own: T = self.without_project().word(name)?.unwrap_or_default();
        Ok(wanted.min(users_own))
    }

    /// A cap, which a project may lower and never raise.
    pub fn cap<T: PartialOrd>(
        &self,
        name: &str,
        read: fn(&Self, &str) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let Some(wanted) = read(self, name)? else { return Ok(None) };
        match read(&self.without_project(), name)? {
            Some(users_own) if users_own < wanted => Ok(Some(users_own)),
            _ => Ok(Some(wanted)),
        }
    }

    /// The user's language. A flag's or a file's `LANG` beats the system's, which is set whether
    /// the user means it or not.
    pub fn language(&self) -> String {
        let chosen = self.all("LANG").filter(|(_, source)| **source != Source::Environment);
        let locale = chosen.chain(self.all("LANG")).find_map(|(value, _)| value.as_ref().ok());
        let locale = locale.cloned().or_else(system_locale);
        let language = locale.and_then(|locale| i18n::language_of(locale.trim()));
        language.unwrap_or_else(|| "en".to_owned())
    }

    /// The prefixes under which the user's own files name a model.
    pub(super) fn prefixes(&self) -> BTreeSet<String> {
        let files = self.layers.iter().filter(|layer| matches!(layer.source, Source::File(_)));
        let names = files.flat_map(|layer| layer.variables.keys());
        names.filter_map(|name| name.strip_suffix("_MODEL")).map(str::to_owned).collect()
    }
}
