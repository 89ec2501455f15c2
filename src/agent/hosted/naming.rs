//! An external agent's call in the terms of our own tools.

use crate::external::{CallKind, ExternalCall};
use crate::protocol::{Call, MCP_PREFIX, ToolKind};
use crate::provider::new_call_id;
use crate::{text, tools};

/// The most characters that providers take in a tool's name.
const LONGEST_NAME: usize = 64;

/// The name under which it is matched against rules.
pub fn tool_name(call: &ExternalCall) -> String {
    let name = match &call.kind {
        CallKind::Read => tools::name_of(ToolKind::Read),
        CallKind::Search => tools::name_of(ToolKind::Search),
        CallKind::Edit => tools::name_of(ToolKind::Edit),
        CallKind::Delete => tools::name_of(ToolKind::Delete),
        CallKind::Patch => tools::name_of(ToolKind::Patch),
        CallKind::Run => tools::name_of(ToolKind::Run),
        CallKind::Fetch => "fetch",
        CallKind::WebSearch => "web_search",
        CallKind::Network => "network",
        CallKind::McpTool { server, tool } => return format!("{MCP_PREFIX}{server}__{tool}"),
        CallKind::McpQuestion => "mcp",
        CallKind::Other => "tool",
    };
    name.to_owned()
}

/// The call as our log holds it, where a later request to any provider can carry it.
pub fn logged_call(call: &ExternalCall) -> Call {
    let name = tool_name(call).replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let name = text::head(&name, LONGEST_NAME).to_owned();
    tools::summarized(Call::new(new_call_id(), name, call.arguments.to_string()))
}
