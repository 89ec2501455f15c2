//! What a request proves itself with, and the setting that it comes from.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::layers::Layers;
use super::secrets::Secrets;
use super::source::Source;
use crate::protocol::{Failure, Result};
use crate::text::t;

/// Long enough to touch a hardware key or unlock a password manager.
const COMMAND_SECONDS: u64 = 30;

/// An API key or the means to get one, and where it was set. `Debug` shows only its variable.
#[derive(Clone, PartialEq)]
pub struct Key {
    pub credential: Credential,
    pub variable: String,
    pub source: Source,
}

/// How the key is had.
#[derive(Clone, PartialEq)]
pub enum Credential {
    Fixed(String),
    Command(KeyCommand),
    /// The sign-in with ChatGPT that is kept in this home.
    Plan(PathBuf),
}

/// A shell command of the user's that prints the key.
#[derive(Clone, PartialEq)]
pub struct KeyCommand {
    pub line: String,
    pub time_limit: Duration,
    /// The variables with other keys, which it does not inherit.
    pub unset: Vec<String>,
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.variable)
    }
}

impl Key {
    /// Refuses a value that no header can hold, or that is a `${NAME}` which nothing filled in.
    pub fn new(value: String, variable: &str, source: Source) -> Result<Self> {
        if !value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
            return Err(Failure::settings(t!(
                "settings.bad_key",
                name = variable,
                source = source
            )));
        }
        if value.starts_with("${") && value.ends_with('}') {
            return Err(Failure::settings(t!(
                "settings.unset_reference",
                name = variable,
                source = source,
                reference = value
            )));
        }
        Ok(Self { credential: Credential::Fixed(value), variable: variable.to_owned(), source })
    }

    /// The key that this command prints.
    pub fn command(line: String, variable: &str, source: Source, layers: &Layers) -> Result<Self> {
        let stall = layers.count("ELPIS_STALL_TIMEOUT")?.unwrap_or(COMMAND_SECONDS);
        let time_limit = Duration::from_secs(stall.min(COMMAND_SECONDS));
        let command = KeyCommand { line, time_limit, unset: Secrets::find(layers).variables() };
        Ok(Self { credential: Credential::Command(command), variable: variable.to_owned(), source })
    }

    pub(super) fn read(layers: &Layers, variable: &str) -> Result<Option<Self>> {
        let Some(value) = layers.text(variable)? else { return Ok(None) };
        let Some(source) = layers.source(variable) else { return Ok(None) };
        Self::new(value, variable, source.clone()).map(Some)
    }

    /// The key under a prefix, or its command: whichever the higher source sets.
    pub(super) fn under(layers: &Layers, prefix: &str) -> Result<Option<Self>> {
        let fixed = format!("{prefix}_API_KEY");
        let command = format!("{prefix}_API_KEY_COMMAND");
        let (Some(line), Some(source)) = (layers.text(&command)?, layers.source(&command)) else {
            return Self::read(layers, &fixed);
        };
        if let Some(rival) = layers.source(&fixed) {
            if rival == source {
                let message = t!("settings.two_keys", prefix = prefix, source = source);
                return Err(Failure::settings(message));
            }
            if layers.outranks(rival, source) {
                return Self::read(layers, &fixed);
            }
        }
        Self::command(line, &command, source.clone(), layers).map(Some)
    }
}
