//! A settings file in JSON or TOML.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files;
use crate::protocol::{Failure, Result};

/// A parsed file, which can still say where something stands in it.
pub struct Tree {
    pub path: PathBuf,
    /// Null if the file is empty.
    pub root: Value,
    text: String,
}

impl Tree {
    /// JSON may have comments and trailing commas. `None` if there is no file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(text) = files::read_text(path)? else { return Ok(None) };
        Self::parse(path, text).map(Some)
    }

    /// A part of a file of another kind, which has been parsed already.
    pub fn with_root(path: &Path, root: Value) -> Result<Self> {
        Ok(Self { path: path.to_owned(), root, text: files::read_text(path)?.unwrap_or_default() })
    }

    pub fn parse(path: &Path, text: String) -> Result<Self> {
        let root = if path.extension().is_some_and(|extension| extension == "toml") {
            toml::from_str(&text).map_err(|error| {
                let line = line_at(&text, error.span().unwrap_or_default().start);
                Failure::settings(at_line(path, line, error.message()))
            })?
        } else {
            jsonc_parser::parse_to_serde_value(&text, &Default::default()).map_err(|error| {
                Failure::settings(at_line(path, error.line_display(), error.kind()))
            })?
        };
        Ok(Self { path: path.to_owned(), root, text })
    }

    /// A sentence about the place where this key or string first stands.
    pub fn problem(&self, near: &str, cause: impl Display) -> String {
        let quoted = Value::from(near).to_string();
        let spellings = [format!("{quoted}:"), quoted, near.to_owned()];
        let at = spellings.iter().find_map(|spelling| self.text.find(spelling)).unwrap_or(0);
        at_line(&self.path, line_at(&self.text, at), cause)
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// A sentence about a place in a file.
pub fn at_line(path: &Path, line: usize, cause: impl Display) -> String {
    format!("{}:{line}: {cause}", path.display())
}
