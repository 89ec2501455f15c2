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
    #[schemars(skip)]
    expected_replacements: Option<usize>,
    /// More replacements in the same file, each made on the result of the last.
    #[serde(default)]
    #[schemars(skip)]
    further: Vec<EditFile>,
}

impl Tool for EditFile {
    const NAME: &str = "edit_file";
    const DESCRIPTION: &str =
        "Replace text in a file. `old` must match one place: quote enough lines, as they are.";
    const KIND: ToolKind = ToolKind::Edit;
    const PRIORITY: Priority = Priority::Essential;
    const UNLISTED: &[&str] = &["expected_replacements", "further"];

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        if self.old == self.new {
            return Err("`old` and `new` are the same.".to_owned());
        }
        let target = Target::open(context, context.resolve(&self.path)?)?;
        match target.edited(|text| self.replace_each_in(text)) {
            Ok(after) => stage(context, vec![target.change_to(Some(after))]),
            Err(error) => Ok(target.refuse(ToolResult::error(error))),
        }
    }
}

impl EditFile {
    fn replace_each_in(&self, text: &str) -> OrError<String> {
        let mut text = self.replace_in(text)?;
        for (number, next) in (2..).zip(&self.further) {
            text = next.replace_in(&text).map_err(|error| format!("Edit {number}: {error}"))?;
        }
        Ok(text)
    }

    fn replace_in(&self, text: &str) -> OrError<String> {
        if !self.old.is_empty() {
            let mut all = self.all;
            if let Some(expected @ 2..) = self.expected_replacements {
                let old = self.old.replace("\r\n", "\n");
                let count = text.replace("\r\n", "\n").matches(&old).count();
                if count != expected {
                    return Err(format!("`old` occurs {count} times, not {expected}."));
                }
                all = true;
            }
            edit::replace(text, &self.old, &self.new, all)
        } else if text.is_empty() {
            Ok(self.new.clone())
        } else {
            Err("`old` is empty. Quote the text next to where the new text belongs.".to_owned())
        }
    }
}
