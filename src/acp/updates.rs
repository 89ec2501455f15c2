//! What happens in a session, as the protocol's updates.

use std::path::Path;

use super::markdown;
use crate::protocol::{
    self, Call, Entry, FileDiff, SlashCommand, Status, StepStatus, TaskPlan, ToolResult, verb,
};
use crate::text;
use crate::wire::acp::{
    AvailableCommand, CommandInput, ContentBlock, Cost, Diff, Location, PlanEntry, PlanStatus,
    Priority, SessionUpdate, ToolCall, ToolContent, ToolKind, ToolStatus, Usage,
};

/// An entry of the history, of which the editor has seen nothing.
pub fn replayed(entry: &Entry, workspace: &Path) -> Vec<SessionUpdate> {
    let mut updates = Vec::new();
    match entry {
        Entry::User(prompt) if !prompt.repeats_command() => {
            let content = ContentBlock::text(prompt.typed());
            updates.push(SessionUpdate::UserMessageChunk { content });
        }
        Entry::Assistant(reply) => {
            if !reply.reasoning.is_empty() {
                updates.push(thought(&reply.reasoning));
            }
            if !reply.text.is_empty() {
                updates.push(message(&reply.text));
            }
        }
        Entry::Error(failure) => updates.push(aside(&failure.message)),
        _ => {}
    }
    updates.extend(live(entry, workspace));
    updates
}

/// An entry of this turn. The editor has the prompt, the streamed text and any failure already.
pub fn live(entry: &Entry, workspace: &Path) -> Vec<SessionUpdate> {
    match entry {
        Entry::Assistant(reply) => reply.calls.iter().map(|own| call(own, workspace)).collect(),
        Entry::ToolResult(own) => vec![result(own, workspace)],
        Entry::Plan(own) => vec![plan(own)],
        Entry::Notice(notice) => vec![aside(&notice.message)],
        other => other.announcement().iter().map(|message| aside(message)).collect(),
    }
}

pub fn message(text: &str) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk { content: ContentBlock::text(text) }
}

pub fn thought(text: &str) -> SessionUpdate {
    SessionUpdate::AgentThoughtChunk { content: ContentBlock::text(text) }
}

/// The protocol has no place for what elpis itself says, so that is quoted in the answer.
pub fn aside(plain: &str) -> SessionUpdate {
    message(&markdown::block_quote(&markdown::escaped(plain)))
}

pub fn commands(commands: Vec<SlashCommand>) -> SessionUpdate {
    let mut available_commands = Vec::new();
    for command in commands {
        available_commands.push(AvailableCommand {
            name: command.name,
            description: command.description,
            input: Some(CommandInput::default()),
        });
    }
    SessionUpdate::AvailableCommandsUpdate { available_commands }
}

/// `None` while the window is not known.
pub fn usage(status: &Status) -> Option<Usage> {
    if status.window == 0 {
        return None;
    }
    let dollars = status.editor.as_ref()?.dollars;
    let cost = dollars.map(|amount| Cost { amount, currency: "USD" });
    Some(Usage { used: status.tokens, size: status.window, cost })
}

/// The latest lines of a running call.
pub fn progress(call_id: String, tail: &str) -> SessionUpdate {
    call_update(call_id, ToolStatus::InProgress, vec![output(tail)])
}

pub fn output(content: &str) -> ToolContent {
    ToolContent::Content { content: ContentBlock::text(text::fenced("", content)) }
}

/// One for each hunk, with its text before and after.
pub fn diffs(diff: &FileDiff, workspace: &Path) -> Vec<ToolContent> {
    let mut diffs = Vec::new();
    for hunk in format!("\n{}", diff.hunks).split("\n@@").skip(1) {
        let is_new_file = hunk.starts_with(" -0,0");
        diffs.push(ToolContent::Diff(Diff {
            path: absolute(&diff.path, workspace),
            old_text: if is_new_file { None } else { Some(side(hunk, '-')) },
            new_text: Some(side(hunk, '+')),
        }));
    }
    diffs
}

/// The lines of a hunk that are unchanged or have this mark.
fn side(hunk: &str, mark: char) -> String {
    let lines = hunk.split_inclusive('\n').skip(1);
    lines.filter_map(|line| line.strip_prefix([' ', mark])).collect()
}

fn absolute(path: &str, workspace: &Path) -> String {
    workspace.join(path).to_string_lossy().into_owned()
}

fn call(call: &Call, workspace: &Path) -> SessionUpdate {
    SessionUpdate::ToolCall(Box::new(ToolCall {
        tool_call_id: call.id.clone(),
        title: Some(format!("{} {}", verb(&call.name), text::visible(&call.summary.target))),
        kind: Some(tool_kind(call)),
        status: Some(ToolStatus::Pending),
        locations: Some(Vec::from_iter(location(call, workspace))),
        raw_input: Some(call.object()),
        ..ToolCall::default()
    }))
}

fn tool_kind(call: &Call) -> ToolKind {
    use protocol::ToolKind as Ours;
    match call.summary.kind {
        Ours::Read | Ours::List | Ours::Recall => ToolKind::Read,
        Ours::Create | Ours::Edit | Ours::Patch => ToolKind::Edit,
        Ours::Delete => ToolKind::Delete,
        Ours::Run | Ours::Job => ToolKind::Execute,
        Ours::Plan => ToolKind::Think,
        Ours::Search | Ours::Find => ToolKind::Search,
        Ours::Fetch => ToolKind::Fetch,
        Ours::Define | Ours::Ask | Ours::Delegate | Ours::Other => ToolKind::Other,
    }
}

fn location(call: &Call, workspace: &Path) -> Option<Location> {
    let path = absolute(call.summary.path.as_ref()?, workspace);
    Some(Location { path, line: call.summary.first_line })
}

fn result(result: &ToolResult, workspace: &Path) -> SessionUpdate {
    // A command that the user ran has no call to update.
    if result.is_users_command() {
        return message(&text::fenced("", &result.output));
    }
    let content = if result.diffs.is_empty() {
        vec![output(&result.output)]
    } else {
        result.diffs.iter().flat_map(|diff| diffs(diff, workspace)).collect()
    };
    let status = if result.went_well() { ToolStatus::Completed } else { ToolStatus::Failed };
    call_update(result.call.clone(), status, content)
}

fn call_update(id: String, status: ToolStatus, content: Vec<ToolContent>) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(Box::new(ToolCall {
        tool_call_id: id,
        status: Some(status),
        content: Some(content),
        ..ToolCall::default()
    }))
}

fn plan(plan: &TaskPlan) -> SessionUpdate {
    let mut entries = Vec::new();
    for step in &plan.steps {
        let status = match step.status {
            StepStatus::Pending | StepStatus::Blocked => PlanStatus::Pending,
            StepStatus::InProgress => PlanStatus::InProgress,
            StepStatus::Completed => PlanStatus::Completed,
        };
        entries.push(PlanEntry { content: step.text.clone(), priority: Priority::Medium, status });
    }
    SessionUpdate::Plan { entries }
}
