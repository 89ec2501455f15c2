//! The items of a Codex turn, as calls and their results.

use std::path::Path;

use serde_json::json;

use super::messages::{ChangeKind, FileChange, Item, ItemKind, Status};
use crate::external::adapter::Update;
use crate::external::call::{CallKind, ExternalCall, shown_path};
use crate::policy::Touch;
use crate::protocol::FileDiff;
use crate::workspace::diff;

/// `None` for an item that is no call.
pub fn external_call(item: &Item, workspace: &Path) -> Option<ExternalCall> {
    let mut call = ExternalCall { id: item.id.clone(), ..ExternalCall::default() };
    match &item.kind {
        ItemKind::CommandExecution { command, .. } => {
            call.kind = CallKind::Run;
            call.arguments = json!({"command": command});
        }
        ItemKind::McpToolCall { server, tool, arguments, .. } => {
            call.kind = CallKind::McpTool { server: server.clone(), tool: tool.clone() };
            call.arguments = arguments.clone();
        }
        ItemKind::WebSearch { query } => {
            call.kind = CallKind::WebSearch;
            call.arguments = json!({"query": query});
        }
        ItemKind::FileChange { changes } => {
            for change in changes {
                add_change(&mut call, change, workspace);
            }
            let first_path = call.paths.first().map(|(_, path)| path);
            call.kind = CallKind::Patch;
            call.arguments = json!({"path": first_path, "patch": patch(&call.diffs)});
        }
        ItemKind::AgentMessage { .. } | ItemKind::Unknown => return None,
    }
    Some(call)
}

/// What it means that this item is complete.
pub fn completed(item: Item, workspace: &Path) -> Option<Update> {
    let call = external_call(&item, workspace);
    let mut output = String::new();
    let mut exit = None;
    match item.kind {
        ItemKind::AgentMessage { text } => return Some(Update::Said(text.unwrap_or_default())),
        ItemKind::CommandExecution { aggregated_output, exit_code, .. } => {
            output = aggregated_output.unwrap_or_default();
            exit = exit_code;
        }
        ItemKind::McpToolCall { result, error, .. } => {
            output = error.unwrap_or_default().message;
            for block in &result.content {
                output += block.as_text();
            }
        }
        ItemKind::FileChange { .. } | ItemKind::WebSearch { .. } | ItemKind::Unknown => {}
    }
    let ok = item.status.is_none_or(|status| status == Status::Completed);
    Some(Update::Done { call: call?, ok, output, exit })
}

fn add_change(call: &mut ExternalCall, change: &FileChange, workspace: &Path) {
    let path = shown_path(&change.path, workspace);
    let content = Some(change.diff.as_bytes());
    match &change.kind {
        ChangeKind::Add => {
            call.paths.push((Touch::Create, path.clone()));
            call.diffs.push(diff::between(path, None, content));
        }
        ChangeKind::Delete => {
            call.paths.push((Touch::Delete, path.clone()));
            call.diffs.push(diff::between(path, content, None));
        }
        ChangeKind::Update { move_path: Some(destination) } => {
            call.paths.push((Touch::Delete, path.clone()));
            call.paths.push((Touch::Create, shown_path(destination, workspace)));
            call.diffs.push(from_hunks(path, &change.diff));
        }
        ChangeKind::Update { move_path: None } | ChangeKind::Unknown => {
            call.paths.push((Touch::Edit, path.clone()));
            call.diffs.push(from_hunks(path, &change.diff));
        }
    }
}

fn from_hunks(path: String, hunks: &str) -> FileDiff {
    let count = |mark: char| hunks.lines().filter(|line| line.starts_with(mark)).count();
    FileDiff { path, added: count('+'), removed: count('-'), hunks: hunks.to_owned() }
}

fn patch(diffs: &[FileDiff]) -> String {
    diffs.iter().map(|diff| format!("--- {0}\n+++ {0}\n{1}", diff.path, diff.hunks)).collect()
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[test]
    fn a_move_deletes_one_path_and_creates_another() {
        let kind = json!({"type": "update", "move_path": "/w/b"});
        let change = json!({"path": "/w/a", "kind": kind, "diff": "@@\n-x\n+y\n"});
        let item = Item::deserialize(json!({"type": "fileChange", "changes": [change]})).unwrap();
        let call = external_call(&item, Path::new("/w")).unwrap();
        assert_eq!(call.paths, [(Touch::Delete, "a".to_owned()), (Touch::Create, "b".to_owned())]);
    }

    #[test]
    fn a_command_with_an_unknown_status_did_not_succeed() {
        let item = json!({"type": "commandExecution", "status": "declined", "exitCode": null});
        let update = completed(Item::deserialize(item).unwrap(), Path::new("/w"));
        assert!(matches!(update, Some(Update::Done { ok: false, exit: None, .. })));
    }
}
