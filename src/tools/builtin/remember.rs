//! `remember`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::policy::{Access, Why};
use crate::protocol::{Label, Scope, ToolKind, ToolResult};
use crate::store::Memory;
use crate::tools::context::{Context, Runner};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::Tool;

/// A call that keeps a memory for later sessions.
#[derive(Deserialize, JsonSchema)]
pub struct Remember {
    /// One sentence
    pub text: String,
    #[serde(default)]
    #[schemars(with = "String", description = LABELS)]
    pub label: Label,
    /// project or user
    #[serde(default)]
    #[schemars(with = "String")]
    pub scope: Scope,
}

const LABELS: &str = "user_preference, project_convention, ui_preference, coding_style, \
    architecture_decision, fact, summary or note";

impl Tool for Remember {
    const NAME: &str = "remember";
    const DESCRIPTION: &str = "Keep a lasting preference or decision that the user stated, for \
        later sessions. The user approves it.";
    const KIND: ToolKind = ToolKind::Other;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let memory = Memory::new(&self.text, self.label, self.scope, "model", 0.9);
        context.memories.check(&memory).map_err(|failure| failure.message)?;
        Ok(PreparedCall::task(Access::asking(Why::Lasting), async |runner: Runner, _| {
            let services = &runner.services;
            Ok(match services.memories.save_asking(memory, &services.ui).await {
                Ok(_) => ToolResult::ok("Saved.").into(),
                Err(failure) => ToolResult::error(failure.message).into(),
            })
        }))
    }
}
