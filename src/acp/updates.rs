//! Entries of the log as the protocol's updates.

use std::path::Path;

use serde_json::{Value, json};

use crate::protocol::{Call, Entry, FileDiff, StepStatus, ToolResult, verb};
use crate::text;

pub fn chunk(kind: &str, text: &str) -> Value {
    json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}})
}

/// The protocol has no place for what elpis itself says, so that is quoted in the answer.
pub fn aside(message: &str) -> Value {
    quoted(&escaped(message))
}

pub fn quoted(markdown: &str) -> Value {
    chunk("agent_message_chunk", &format!("\n\n> {}\n\n", markdown.trim().replace('\n', "  \n> ")))
}

/// Markdown that shows as this text, with no link, image or tag.
pub fn escaped(text: &str) -> String {
    let escape = |c: char| "\\`*[<".contains(c).then_some('\\').into_iter().chain([c]);
    text::visible(text).chars().flat_map(escape).collect()
}

pub fn output(content: &str) -> Value {
    json!({"type": "content", "content": {"type": "text", "text": text::fenced("", content)}})
}

/// One for each hunk, with its text before and after.
pub fn diffs(diff: &FileDiff, workspace: &Path) -> Vec<Value> {
    let (hunks, path) = (format!("\n{}", diff.hunks), workspace.join(&diff.path));
    let hunk = |hunk: &str| {
        let side = |mark: char| -> String {
            hunk.split_inclusive('\n')
                .skip(1)
                .filter_map(|line| line.strip_prefix([' ', mark]))
                .collect()
        };
        json!({"type": "diff", "path": path.to_string_lossy(), "oldText": (!hunk.starts_with(" -0,0")).then(|| side('-')), "newText": side('+')})
    };
    hunks.split("\n@@").skip(1).map(hunk).collect()
}

fn call(call: &Call, workspace: &Path) -> Value {
    let kind = match call.name.as_str() {
        "read_file" | "list_dir" | "recall" => "read",
        "edit_file" | "create_file" | "apply_patch" => "edit",
        "delete_file" => "delete",
        "run_terminal_cmd" | "job" => "execute",
        "update_plan" => "think",
        name if name.ends_with("_search") => "search",
        _ => "other",
    };
    let arguments = call.object();
    let place = arguments["path"].as_str().map(|path| json!({"path": workspace.join(path).to_string_lossy(), "line": arguments["offset"].as_u64()}));
    let title = format!("{} {}", verb(&call.name), text::visible(&call.target()));
    json!({"sessionUpdate": "tool_call", "toolCallId": call.id, "title": title, "kind": kind, "status": "pending", "rawInput": arguments, "locations": Vec::from_iter(place)})
}

fn result(result: &ToolResult, workspace: &Path) -> Value {
    if result.call.is_empty() {
        return chunk("agent_message_chunk", &text::fenced("", &result.output));
    }
    let content: Vec<Value> = if result.diffs.is_empty() {
        vec![output(&result.output)]
    } else {
        result.diffs.iter().flat_map(|diff| diffs(diff, workspace)).collect()
    };
    json!({"sessionUpdate": "tool_call_update", "toolCallId": result.call, "status": if result.ok { "completed" } else { "failed" }, "content": content})
}

/// In a `live` turn the editor has the prompt, the streamed text and any failure already.
pub fn of_entry(entry: &Entry, workspace: &Path, live: bool) -> Vec<Value> {
    match entry {
        Entry::User(prompt) if !live => vec![chunk("user_message_chunk", &prompt.text)],
        Entry::Assistant(reply) => {
            let said =
                [("agent_thought_chunk", &reply.reasoning), ("agent_message_chunk", &reply.text)]
                    .into_iter();
            let said = said
                .filter(|(_, text)| !live && !text.is_empty())
                .map(|(kind, text)| chunk(kind, text));
            said.chain(reply.calls.iter().map(|own| call(own, workspace))).collect()
        }
        Entry::ToolResult(own) => vec![result(own, workspace)],
        Entry::Plan(plan) => {
            let steps = plan.steps.iter().map(|step| {
                let status = if step.status == StepStatus::Blocked {
                    StepStatus::Pending
                } else {
                    step.status
                };
                json!({"content": step.text, "priority": "medium", "status": status})
            });
            vec![json!({"sessionUpdate": "plan", "entries": Vec::from_iter(steps)})]
        }
        Entry::Notice(notice) => vec![aside(&notice.message)],
        Entry::Error(failure) if !live => vec![aside(&failure.message)],
        other => other.announcement().iter().map(|message| aside(message)).collect(),
    }
}
