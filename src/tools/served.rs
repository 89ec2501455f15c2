//! The tools that `elpis mcp serve` offers to other agents.

use serde_json::Value;

use super::arguments;
use super::builtin::{CodebaseSearch, FindTools, Remember};
use super::tool::Tool;
use crate::config::Settings;
use crate::index::Index;
use crate::memory::Memories;
use crate::protocol::{Call, Failure, MemoryWrite, Result, ToolSpec};
use crate::store::Memory;
use crate::text;

const MEMORY_SEARCH: &str = "memory_search";

/// A tool as an MCP client is told of it.
pub struct ServedTool {
    pub spec: ToolSpec,
    pub only_reads: bool,
}

pub fn list(settings: &Settings) -> Vec<ServedTool> {
    let tool = |name: &str, description: &str, parameters: Value| ServedTool {
        spec: ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters },
        only_reads: name != Remember::NAME,
    };
    let mut tools = vec![
        tool(
            CodebaseSearch::NAME,
            "Find the code that does something, or where a name is defined.",
            arguments::schema::<CodebaseSearch>(),
        ),
        tool(
            MEMORY_SEARCH,
            "Get the user's standing preferences, and what is remembered about a topic.",
            arguments::schema::<FindTools>(),
        ),
    ];
    if may_remember(settings) {
        tools.push(tool(
            Remember::NAME,
            "Keep a lasting preference or decision that the user stated.",
            arguments::schema::<Remember>(),
        ));
    }
    tools
}

/// Nobody can be asked from here.
fn may_remember(settings: &Settings) -> bool {
    settings.memory.write == MemoryWrite::Always
}

/// Answers a call. It blocks, and opens only what the call needs.
pub fn call(
    settings: &Settings,
    call: &Call,
    index: impl FnOnce() -> Result<Index>,
    memories: impl FnOnce() -> Result<Memories>,
) -> Result<String> {
    match call.name.as_str() {
        CodebaseSearch::NAME => {
            let given: CodebaseSearch = typed(call)?;
            let path = settings.workspace.join(given.path.as_deref().unwrap_or_default());
            let under = path.strip_prefix(&settings.workspace).unwrap_or(&path);
            Ok(given.search(&index()?, &text::slashed(under))?.output)
        }
        MEMORY_SEARCH => {
            let query = typed::<FindTools>(call)?.query.unwrap_or_default();
            let mut lines = String::new();
            if settings.memory.retrieves {
                for memory in memories()?.relevant(&query, |_| false)? {
                    lines += &format!("{}\n", memory.text);
                }
            }
            Ok(if lines.is_empty() { "[None]".to_owned() } else { lines })
        }
        Remember::NAME if may_remember(settings) => {
            let given: Remember = typed(call)?;
            memories()?.save(Memory::new(&given.text, given.label, given.scope, "mcp", 0.8))?;
            Ok("Saved.".to_owned())
        }
        unknown => Err(Failure::usage(format!("There is no tool {unknown:?}."))),
    }
}

fn typed<T: Tool>(call: &Call) -> Result<T> {
    arguments::typed(call, &arguments::schema::<T>()).map_err(Failure::usage)
}
