//! `delete_file`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::{ToolKind, ToolResult};
use crate::tools::context::Context;
use crate::tools::edits::target::{Target, stage};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::Tool;

/// A call that deletes a file.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteFile {
    path: String,
}

impl Tool for DeleteFile {
    const NAME: &str = "delete_file";
    const DESCRIPTION: &str = "Delete a file.";
    const KIND: ToolKind = ToolKind::Delete;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let target = Target::open(context, context.resolve_entry(&self.path)?)?;
        if target.bytes.is_none() {
            let refusal =
                ToolResult::error(format!("{} does not exist.{}", target.shown, target.near_name));
            return Ok(target.refuse(refusal));
        }
        stage(context, vec![target.change_to(None)])
    }
}
