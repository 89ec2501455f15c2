//! `define_tool`, which writes a script that `scripts` will find.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::create_file::CreateFile;
use crate::policy::{Access, Why};
use crate::protocol::{Result, ToolKind};
use crate::tools::context::Context;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::scripts;
use crate::tools::tool::{Priority, Tool};
use crate::workspace::real_path;

/// A call that makes a script into a new tool.
#[derive(Deserialize, JsonSchema)]
pub struct DefineTool {
    name: String,
    description: String,
    /// JSON schema of its arguments
    #[schemars(with = "Map<String, Value>")]
    schema: Value,
    /// With a #! line. Gets the arguments as JSON on stdin
    script: String,
}

impl Tool for DefineTool {
    const NAME: &str = "define_tool";
    const DESCRIPTION: &str =
        "Save a script as a tool for this project, where one is needed again and again.";
    const KIND: ToolKind = ToolKind::Define;
    const PRIORITY: Priority = Priority::OnDemand;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        if !scripts::is_free_name(context, &self.name) || !self.schema.is_object() {
            let rule = "`name` must be new and made of letters, digits, _ and -";
            return Err(format!("{rule}, and `schema` an object."));
        }
        let path = self.path(context)?.display().to_string();
        let mut prepared = CreateFile { path, content: self.source() }.prepare(context)?;
        prepared.access = Access::asking(Why::Lasting);
        prepared.remark = Some(format!("Call it with call_tool, as {}", self.name));
        prepared.after_success = Some(Box::new(move |context| trust(context, &self.name)));
        Ok(prepared)
    }
}

impl DefineTool {
    /// The file of the project's tool of this name, which may be new.
    fn path(&self, context: &Context) -> OrError<PathBuf> {
        let folder = context.workspace.project.join(scripts::FOLDER);
        let path = match scripts::find(context, &self.name) {
            Some(tool) => tool.path,
            None => folder.join(&self.name),
        };
        if real_path(&path).is_ok_and(|real| real == path && real.starts_with(&folder)) {
            return Ok(path);
        }
        Err(format!("{} is the user's own tool, or a link. Choose another name.", path.display()))
    }

    /// The script, with its description and schema in comments under the first line.
    fn source(&self) -> String {
        let (first_line, rest) = match self.script.split_once('\n') {
            Some((first_line, rest)) if first_line.starts_with("#!") => (first_line, rest),
            _ => ("#!/usr/bin/env bash", self.script.as_str()),
        };
        let is_javascript = ["node", "deno", "bun"].iter().any(|name| first_line.contains(name));
        let comment = if is_javascript { "//" } else { "#" };
        let description = self.description.split_whitespace().collect::<Vec<_>>().join(" ");
        format!(
            "{first_line}\n{comment} description: {description}\n{comment} schema: {}\n{}\n",
            self.schema,
            rest.trim_end()
        )
    }
}

/// The user has just approved its source, and need not be asked again.
fn trust(context: &Context, name: &str) -> Result<()> {
    match scripts::find(context, name).and_then(|tool| tool.trust) {
        Some(trust) => trust.remember(true),
        None => Ok(()),
    }
}
