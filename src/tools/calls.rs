//! Calls that elpis makes itself, on the user's or an external agent's behalf.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::approval::Approved;
use super::arguments;
use super::builtin::{ApplyPatch, CallTool, Delegate, ListDir, ReadFile, RunTerminalCmd};
use super::commands::command::Command;
use super::context::Context;
use super::edits::target::{Target, stage};
use super::prepare::named;
use super::prepared::{OrError, PreparedCall};
use super::summary::summarized;
use super::synonyms::translate;
use super::tool::Tool;
use crate::config::Settings;
use crate::protocol::Call;
use crate::services::Reach;
use crate::text;

/// No model made it, so it has no id.
fn call_of<T: Tool>(arguments: &Value) -> Call {
    summarized(Call::new(String::new(), T::NAME.to_owned(), arguments.to_string()))
}

pub fn read_call(path: &str, lines: Option<RangeInclusive<u64>>) -> Call {
    let mut arguments = json!({"path": path});
    if let Some(lines) = lines {
        arguments["offset"] = json!(lines.start());
        arguments["limit"] = json!(lines.end().saturating_sub(*lines.start()).saturating_add(1));
    }
    call_of::<ReadFile>(&arguments)
}

pub fn list_call(path: &str) -> Call {
    call_of::<ListDir>(&json!({"path": path}))
}

/// A call that a command of the user's makes in the model's place.
pub fn delegate_call(id: String, task: &str, agent: &str, typed: Option<String>) -> Call {
    summarized(Call { id, typed, ..call_of::<Delegate>(&json!({"task": task, "agent": agent})) })
}

/// A file as a subagent has left it in its copy, merged with what the workspace has now.
pub struct Incoming {
    pub path: PathBuf,
    /// What the merge was made from. `None` stands for no file.
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    pub mode: Option<u32>,
}

/// The patch that brings these files in, under the id of the call that they answer. It blocks.
pub fn incoming_patch(
    context: &mut Context,
    id: &str,
    files: Vec<Incoming>,
) -> OrError<(Call, PreparedCall)> {
    let mut edits = Vec::new();
    for Incoming { path, before, after, mode } in files {
        // Writing checks that the file is still as the merge found it.
        let target = Target { bytes: before, is_seen: false, ..Target::open(context, path)? };
        edits.push(target.change_to(after).with_mode(mode));
    }
    let mut call = Call { id: id.to_owned(), ..call_of::<ApplyPatch>(&json!({})) };
    call.summary.target = text::some_of(edits.iter().map(|edit| &edit.diff.path));
    let prepared = named(stage(context, edits)?, &call);
    Ok((call, prepared))
}

pub fn command_call(line: &str) -> Call {
    call_of::<RunTerminalCmd>(&json!({"command": line}))
}

/// A project's checks often take longer than a model's command may.
pub fn check_call(line: &str, settings: &Settings) -> Call {
    let timeout = settings.command_timeout.max(Duration::from_secs(600)).as_secs();
    call_of::<RunTerminalCmd>(&json!({"command": line, "timeout": timeout}))
}

/// A command that the user typed. No mode, rule, sandbox or timeout stands in its way.
pub fn users_command(context: &Context, line: &str) -> Approved {
    let command = Command {
        is_users_own: true,
        reach: Reach::Anywhere,
        timeout: Duration::from_secs(86_400),
        ..Command::new(line.to_owned(), &context.settings)
    };
    Approved::typed_by_user(command_call(line), PreparedCall::run(command))
}

/// What a model's call stands for: the one inside `call_tool`, and in our own terms.
pub fn unwrap_call(call: &Call) -> Call {
    let mut call = call.clone();
    if call.name == CallTool::NAME
        && let Ok(wrapper) = arguments::typed::<CallTool>(&call, &arguments::schema::<CallTool>())
    {
        let arguments = wrapper.arguments.map_or("{}".to_owned(), |given| given.to_string());
        call = Call::new(call.id, wrapper.name, arguments);
    }
    summarized(translate(&call).unwrap_or(call))
}
