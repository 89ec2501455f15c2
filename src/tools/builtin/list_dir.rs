//! `list_dir`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::{ToolKind, ToolResult};
use crate::text;
use crate::tools::context::Context;
use crate::tools::output::Output;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};

/// A call that lists a folder.
#[derive(Deserialize, JsonSchema)]
pub struct ListDir {
    path: Option<String>,
}

impl Tool for ListDir {
    const NAME: &str = "list_dir";
    const DESCRIPTION: &str = "List a folder, with kinds and sizes.";
    const KIND: ToolKind = ToolKind::List;
    const PRIORITY: Priority = Priority::Essential;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let path = context.resolve(self.path.as_deref().unwrap_or("."))?;
        Ok(PreparedCall::read(path.clone(), move |context| list(context, &path)))
    }
}

fn list(context: &Context, path: &Path) -> OrError<Output> {
    let shown = context.workspace.show(path);
    let mut entries = BTreeMap::new();
    for source in context.sources_of(path) {
        let listed = fs::read_dir(source)
            .map_err(|error| format!("Cannot list {shown}: {error}.{}", context.near_name(path)))?;
        for entry in listed.flatten() {
            entries.entry(entry.file_name()).or_insert(entry);
        }
    }
    let mut folders = Vec::new();
    let mut others = Vec::new();
    for entry in entries.into_values() {
        // An entry without metadata has gone since it was listed.
        let Ok(metadata) = entry.metadata() else { continue };
        let name = entry.file_name().display().to_string();
        if let Ok(target) = fs::read_link(entry.path()) {
            others.push(format!("{name} -> {}", target.display()));
        } else if metadata.is_dir() {
            folders.push(format!("{name}/"));
        } else if metadata.is_file() {
            others.push(format!("{name}  {}", text::size(metadata.len())));
        } else {
            others.push(format!("{name}  (special file)"));
        }
    }
    folders.sort();
    others.sort();
    let rows = [folders, others].concat();
    let text = if rows.is_empty() { "[empty]".to_owned() } else { rows.join("\n") };
    Ok(ToolResult { count: Some(rows.len() as u64), target: shown, ..ToolResult::ok(text) }.into())
}
