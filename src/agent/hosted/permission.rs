//! An external agent's request, put through our mode, our rules and our dialogs.

use std::path::Path;

use super::naming::{logged_call, tool_name};
use crate::agent::gate::{self, Decided};
use crate::agent::turn::Turn;
use crate::external::{CallKind, ExternalCall};
use crate::policy::{Access, Script, Why};
use crate::protocol::{Detail, ToolKind, ToolResult};
use crate::text::{self, t};
use crate::tools::{self, Action, PreparedCall};
use crate::workspace::{Workspace, resolve_word};

/// Why the agent may not do this. `None` lets it go ahead.
pub async fn refusal(turn: &Turn<'_>, external: &ExternalCall) -> Option<ToolResult> {
    let call = logged_call(external);
    let kind = if external.kind == CallKind::Fetch { ToolKind::Fetch } else { call.summary.kind };
    // What it runs is not in our sandbox, which is all that keeps a read-only turn so.
    if !kind.exists_in(turn.mode()) || (turn.read_only && kind == ToolKind::Run) {
        return Some(tools::refusal_by_mode(&call.name, turn.mode()));
    }
    let workspace = &turn.agent.services.workspace;
    let mut prepared = match external.arguments["command"].as_str() {
        Some(line) if external.kind == CallKind::Run => prepare_command(workspace, external, line),
        _ => prepare_other(workspace, external),
    };
    prepared.access.tool = tool_name(external);
    prepared.access.kind = kind;
    match gate::decide(turn, &[call], vec![prepared]).await.pop() {
        Some(Decided::Approved(_)) => None,
        Some(Decided::Refused(result)) => Some(result),
        None => Some(ToolResult::interrupted()),
    }
}

fn prepare_command(workspace: &Workspace, external: &ExternalCall, line: &str) -> PreparedCall {
    let given = ["cwd", "workdir"].iter().find_map(|name| external.arguments[name].as_str());
    let folder = resolve_word(&workspace.root, given.unwrap_or("."));
    let mut details = vec![Detail::Command(line.to_owned())];
    if folder != workspace.root {
        details.push(Detail::Text(t!("gate.in_folder", folder = workspace.show(&folder))));
    }
    let access = Access::running(Script::parse(line, &[]), &folder, resolve_word, Path::exists);
    PreparedCall::new(access, Action::Permit(details))
}

fn prepare_other(workspace: &Workspace, external: &ExternalCall) -> PreparedCall {
    let mut access = Access::default();
    let mut without_diff = Vec::new();
    for (touch, path) in &external.paths {
        access.paths.push((*touch, resolve_word(&workspace.root, path)));
        if external.diffs.iter().all(|diff| diff.path != *path) {
            without_diff.push(path);
        }
    }
    // What names no path could do anything.
    if access.paths.is_empty() {
        access.asks = Some(Why::Opaque);
    }
    let mut details: Vec<Detail> = external.diffs.iter().cloned().map(Detail::Diff).collect();
    if !without_diff.is_empty() {
        details.push(Detail::Text(text::listed(without_diff)));
    }
    if external.diffs.is_empty() {
        details.push(Detail::Command(format!("{:#}", external.arguments)));
    }
    PreparedCall::new(access, Action::Permit(details))
}
