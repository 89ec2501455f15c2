//! Changes to an `mcp.json` that keep its comments and layout.

use std::fmt::Display;
use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use super::file::{SECTIONS, is_section};
use crate::config::{at_line, files};
use crate::protocol::{Failure, Result};
use crate::text::{self, t};

/// Adds a server that is not there, or removes one if `server` is `None`. Returns whether the file
/// had a server of that name before.
pub fn edit(path: &Path, name: &str, server: Option<&Value>) -> Result<bool> {
    let text = files::read_text(path)?.unwrap_or_default();
    let document = CstRootNode::parse(&text, &ParseOptions::default())
        .map_err(|error| problem(path, error.line_display(), error.kind()))?;
    let Some(root) = document.object_value_or_create() else {
        return Err(problem(path, 1, t!("mcp.no_section")));
    };
    let sections: Vec<_> = root
        .properties()
        .iter()
        .filter(|field| field.decoded_name().is_some_and(|name| is_section(&name)))
        .filter_map(|field| field.object_value())
        .collect();
    let at_top = root.get(name).filter(|field| field.object_value().is_some() && !is_section(name));
    let existing = sections.iter().find_map(|section| section.get(name)).or(at_top);
    let was_there = existing.is_some();
    match (existing, server) {
        (Some(existing), None) => existing.remove(),
        (None, Some(server)) => {
            let section = match sections.first() {
                Some(section) => section.clone(),
                None => root.object_value_or_set(SECTIONS[0]),
            };
            section.append(name, to_syntax(server));
        }
        (Some(_), Some(_)) | (None, None) => return Ok(was_there),
    }
    files::write_private(path, document.to_string())?;
    Ok(was_there)
}

fn problem(path: &Path, line: usize, cause: impl Display) -> Failure {
    Failure::settings(at_line(path, line, cause))
}

/// An entry is made of strings, so every plain value is written as one.
fn to_syntax(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_syntax).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), to_syntax(value))).collect(),
        ),
        plain => CstInputValue::String(text::of_json(plain)),
    }
}
