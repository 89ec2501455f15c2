//! What an ACP agent's report of a call says about the files and commands involved.

use std::path::Path;

use serde_json::Value;

use crate::external::call::{CallKind, ExternalCall, shown_path};
use crate::policy::{Touch, is_secret};
use crate::protocol::FileDiff;
use crate::text;
use crate::wire::acp::{Diff, ToolCall, ToolContent, ToolKind};
use crate::workspace::{TextFile, diff, real_path};

pub fn external_call(call: &ToolCall, workspace: &Path) -> ExternalCall {
    let mut changes = Vec::new();
    for content in call.content.iter().flatten() {
        if let ToolContent::Diff(change) = content {
            changes.push(change);
        }
    }
    let (kind, touch) = match call.kind.unwrap_or_default() {
        ToolKind::Delete | ToolKind::Move => (CallKind::Delete, Some(Touch::Delete)),
        ToolKind::Edit => (CallKind::Edit, Some(Touch::Edit)),
        _ if !changes.is_empty() => (CallKind::Edit, Some(Touch::Edit)),
        ToolKind::Read => (CallKind::Read, Some(Touch::Read)),
        ToolKind::Search => (CallKind::Search, Some(Touch::Read)),
        ToolKind::Execute => (CallKind::Run, None),
        ToolKind::Fetch => (CallKind::Fetch, None),
        ToolKind::Think | ToolKind::Other => (CallKind::Other, None),
    };
    let mut paths = Vec::new();
    if let Some(touch) = touch {
        for change in &changes {
            paths.push((touch, shown_path(&change.path, workspace)));
        }
        for location in call.locations.iter().flatten() {
            paths.push((touch, shown_path(&location.path, workspace)));
        }
        paths.dedup();
    }
    ExternalCall {
        id: call.tool_call_id.clone(),
        kind,
        arguments: arguments(call, &paths),
        paths,
        diffs: changes.iter().map(|change| file_diff(change, workspace)).collect(),
    }
}

/// The agent's own arguments, with a command as one line, and with a path or else a name.
fn arguments(call: &ToolCall, paths: &[(Touch, String)]) -> Value {
    let given = call.raw_input.as_ref().and_then(Value::as_object);
    let mut arguments = given.cloned().unwrap_or_default();
    if let Some(Value::Array(words)) = arguments.get("command") {
        let quoted: Vec<_> =
            words.iter().map(|word| text::shell_word(word.as_str().unwrap_or_default())).collect();
        let line = quoted.join(" ");
        arguments.insert("command".to_owned(), line.into());
    }
    match paths.first() {
        Some((_, path)) => arguments.insert("path".to_owned(), path.as_str().into()),
        None => arguments.insert("name".to_owned(), call.title.clone().into()),
    };
    arguments.into()
}

pub fn output(call: &ToolCall) -> String {
    let mut output = String::new();
    for content in call.content.iter().flatten() {
        if let ToolContent::Content { content } = content {
            output += content.as_text();
        }
    }
    output
}

/// The protocol has no place for a command's exit status. This is where opencode puts it.
pub fn exit_status(call: &ToolCall) -> Option<i32> {
    let status = call.raw_output.as_ref()?.pointer("/metadata/exit")?.as_i64()?;
    Some(status as i32)
}

/// Some agents give only the text that they replace, which is then shown in its place in the file.
fn file_diff(change: &Diff, workspace: &Path) -> FileDiff {
    let path = shown_path(&change.path, workspace);
    let old = change.old_text.as_deref();
    let new = change.new_text.as_deref();
    let (Some(old), Some(new)) = (old, new) else {
        return diff::between(path, old.map(str::as_bytes), new.map(str::as_bytes));
    };
    let (before, after) = if let Some(file) = read_unless_secret(&workspace.join(&path))
        && is_yet_to_change(&file, old, new)
    {
        let changed = file.replacen(old, new, 1);
        (file, changed)
    } else if !old.ends_with('\n') && !new.ends_with('\n') {
        // An excerpt lacks its last line end, which says nothing about the file.
        (format!("{old}\n"), format!("{new}\n"))
    } else {
        (old.to_owned(), new.to_owned())
    };
    diff::between(path, Some(before.as_bytes()), Some(after.as_bytes()))
}

fn is_yet_to_change(file: &str, old: &str, new: &str) -> bool {
    let has_grown_already = new.contains(old) && file.contains(new);
    file.matches(old).count() == 1 && !has_grown_already
}

fn read_unless_secret(path: &Path) -> Option<String> {
    let path = real_path(path).ok()?;
    if is_secret(&path) {
        return None;
    }
    let bytes = TextFile::read(&path).ok()??;
    Some(TextFile::decode(&bytes)?.text)
}
