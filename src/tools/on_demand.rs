//! Tools that are not in the request's list. The model finds and calls them on demand, so that the
//! list never has to change.

use super::context::Runner;
use super::scripts::ScriptTool;
use super::servers;
use crate::protocol::ToolSpec;
use crate::text;

const NOTE_BYTES: usize = 2400;

/// The tools that are not built in and can be called now: the scripts, and then each server's.
pub fn by_source(runner: &Runner, scripts: &[ScriptTool]) -> Vec<Vec<ToolSpec>> {
    let policy = &runner.context.policy;
    let mut groups = Vec::new();
    if policy.mode.runs() {
        let trusted = scripts.iter().filter(|tool| tool.is_trusted());
        groups.push(trusted.map(|tool| tool.spec.clone()).collect());
    }
    for server in &runner.services.hub.servers {
        groups.push(servers::usable(server, policy).into_iter().map(|tool| tool.spec).collect());
    }
    groups
}

/// Tells the model of the tools that its list lacks, if there are any.
pub fn on_demand_note(
    runner: &Runner,
    scripts: &[ScriptTool],
    listed: &[ToolSpec],
) -> Option<String> {
    let mut groups = by_source(runner, scripts);
    for tools in &mut groups {
        tools.retain(|tool| listed.iter().all(|known| known.name != tool.name));
    }
    groups.retain(|tools| !tools.is_empty());
    let share = NOTE_BYTES / groups.len().max(1);
    let mut lines = Vec::new();
    for tools in &groups {
        let names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
        lines.push(format!("{} ({} in all)", text::clip(&names.join(" "), share), tools.len()));
    }
    for server in runner.services.hub.starting() {
        lines.push(format!("those of {}, which is starting", server.config.name));
    }
    if lines.is_empty() {
        return None;
    }
    Some(format!("More tools, by find_tools and call_tool:\n{}", lines.join("\n")))
}
