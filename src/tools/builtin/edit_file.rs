//! `edit_file`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::{ToolKind, ToolResult};
use crate::tools::context::Context;
use crate::tools::edits::target::{Target, stage};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};
use crate::workspace::edit;

/// A call that replaces text in a file.
#[derive(Deserialize, JsonSchema)]
pub struct EditFile {
    path: String,
    old: String,
    new: String,
    /// Replace every match
    #[serde(default)]
    all: bool,
}

impl Tool for EditFile {
    const NAME: &str = "edit_file";
    const DESCRIPTION: &str =
        "Replace text in a file. `old` must match one place: quote enough lines, as they are.";
    const KIND: ToolKind = ToolKind::Edit;
    const PRIORITY: Priority = Priority::Essential;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        if self.old == self.new {
            return Err("`old` and `new` are the same.".to_owned());
        }
        let target = Target::open(context, context.resolve(&self.path)?)?;
        match target.rewritten(|text| self.replace_in(text)) {
            Ok(after) => stage(context, vec![target.change_to(Some(after))]),
            Err(error) => Ok(target.refuse(ToolResult::error(error))),
        }
    }
}

impl EditFile {
    fn replace_in(&self, text: &str) -> OrError<String> {
        if !self.old.is_empty() {
            edit::replace(text, &self.old, &self.new, self.all)
        } else if text.is_empty() {
            Ok(self.new.clone())
        } else {
            Err("`old` is empty. Quote the text next to where the new text belongs.".to_owned())
        }
    }
}
