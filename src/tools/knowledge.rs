//! `codebase_search` and `remember`.

use serde::Deserialize;

use super::{Action, Plan, Prepared, Toolbox};
use crate::index::{self, Index};
use crate::memory;
use crate::policy::{Act, Why};
use crate::protocol::{Label, Result, Scope, ToolResult};
use crate::store::Memory;

const HITS: usize = 6;

#[derive(Deserialize)]
pub struct CodebaseSearch {
    query: String,
    path: Option<String>,
}

#[derive(Deserialize)]
pub struct Remember {
    text: String,
    #[serde(default)]
    label: Label,
    #[serde(default)]
    scope: Scope,
}

impl Toolbox {
    pub fn index(&self, cancel: tokio_util::sync::CancellationToken) -> Result<Index> {
        Index::new(&self.settings.borrow(), self.policy.borrow().clone(), cancel)
    }

    pub fn memories(&self) -> memory::Memories {
        memory::Memories::new(self.journal.store.clone(), &self.settings.borrow())
    }
}

pub fn search(toolbox: &Toolbox, given: CodebaseSearch) -> Prepared<Plan> {
    let path = toolbox.resolve(given.path.as_deref().unwrap_or("."))?;
    let under = path
        .strip_prefix(&toolbox.workspace.root)
        .map_err(|_| "Only the workspace is indexed.")?
        .display()
        .to_string();
    let index =
        toolbox.index(toolbox.journal.desk.closing.clone()).map_err(|failure| failure.message)?;
    Ok(Plan::read(path, move |_| {
        let (hits, warning) =
            index.search_soon(&given.query, &under, HITS).map_err(|failure| failure.message)?;
        Ok(ToolResult {
            count: Some(hits.len() as u64),
            ..ToolResult::ok(index::describe(&hits, warning.as_ref()))
        }
        .into())
    }))
}

pub fn remember(toolbox: &Toolbox, Remember { text, label, scope }: Remember) -> Prepared<Plan> {
    let memory = Memory::new(&text, label, scope, "model", 0.9);
    toolbox.memories().check(&memory).map_err(|failure| failure.message)?;
    Ok(Plan::new(Act { asks: Some(Why::Lasting), ..Act::default() }, Action::Remember(memory)))
}
