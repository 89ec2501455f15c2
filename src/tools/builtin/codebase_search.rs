//! `codebase_search`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::index::{self, Index};
use crate::protocol::{Result, ToolKind, ToolResult};
use crate::text;
use crate::tools::context::Context;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::Tool;

const HITS: usize = 6;

/// A call that searches the workspace's index.
#[derive(Deserialize, JsonSchema)]
pub struct CodebaseSearch {
    /// Words or a name
    pub query: String,
    /// Only under this folder
    pub path: Option<String>,
}

impl Tool for CodebaseSearch {
    const NAME: &str = "codebase_search";
    const DESCRIPTION: &str = "Find the code that does something, or where a name is defined. \
        Start here when you do not know the file.";
    const KIND: ToolKind = ToolKind::Find;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let path = context.resolve(self.path.as_deref().unwrap_or("."))?;
        let Ok(under) = path.strip_prefix(&context.workspace.root) else {
            return Err("Only the workspace is indexed.".to_owned());
        };
        let under = text::slashed(under);
        Ok(PreparedCall::read(path, move |context| {
            // Indexing goes on after an interrupt, so that the next search need not start again.
            let policy = (*context.policy).clone();
            let index = Index::new(&context.settings, policy, context.closing.clone());
            let result = index.and_then(|index| self.search(&index, &under));
            Ok(result.map_err(|failure| failure.message)?.into())
        }))
    }
}

impl CodebaseSearch {
    /// `under` is a folder relative to the workspace.
    pub fn search(&self, index: &Index, under: &str) -> Result<ToolResult> {
        let (hits, warning) = index.search_soon(&self.query, under, HITS)?;
        let text = index::describe(&hits, warning.as_ref());
        Ok(ToolResult { count: Some(hits.len() as u64), ..ToolResult::ok(text) })
    }
}
