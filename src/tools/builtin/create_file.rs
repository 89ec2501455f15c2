//! `create_file`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::{ToolKind, ToolResult};
use crate::tools::context::Context;
use crate::tools::edits::target::{Target, stage};
use crate::tools::output::Output;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};
use crate::workspace::{diff, edit};

/// A call that writes a whole file.
#[derive(Deserialize, JsonSchema)]
pub struct CreateFile {
    pub path: String,
    pub content: String,
}

impl Tool for CreateFile {
    const NAME: &str = "create_file";
    const DESCRIPTION: &str =
        "Create a file, or replace one that you have read. Prefer edit_file for changes.";
    const KIND: ToolKind = ToolKind::Create;
    const PRIORITY: Priority = Priority::Essential;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let target = Target::open(context, context.resolve(&self.path)?)?;
        let after = match &target.bytes {
            None => self.content.into_bytes(),
            Some(bytes) if !target.is_seen && !bytes.is_empty() => {
                return Ok(target.refuse(why_unseen(context, &target, bytes)));
            }
            Some(_) if self.content.starts_with("<<< cell") => {
                target.edited(|_| Ok(self.content.clone()))?
            }
            Some(_) => target.rewritten(|text| Ok(edit::overwrite(text, &self.content)))?,
        };
        let mut edit = target.change_to(Some(after));
        edit.is_known = true;
        stage(context, vec![edit])
    }
}

/// Why a file cannot be replaced whole, with what changed in it since the model last saw it.
fn why_unseen(context: &Context, target: &Target, now: &[u8]) -> Output {
    let shown = &target.shown;
    let last_seen = context.journal.working_set().seen_whole(shown).cloned();
    let then = last_seen.and_then(|hash| context.journal.store().exact_blob(&hash).ok()?);
    let Some(then) = then else {
        let refusal = format!(
            "{shown} exists, and you have not seen all of it in its present state. \
             Read it from start to end, or use edit_file."
        );
        return ToolResult::error(refusal).into();
    };
    let changes = diff::between(shown.clone(), Some(&then), Some(now)).hunks;
    let mut output = Output::from(ToolResult::error(format!(
        "Nothing was written: {shown} has changed since you saw it. Keep these changes:\n{changes}"
    )));
    output.mark_seen(&target.path, shown.clone(), now.to_vec(), None);
    output
}
