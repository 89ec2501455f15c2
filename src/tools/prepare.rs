//! The first step of every call: finding its tool, and letting that prepare it.

use super::context::{Context, Runner};
use super::prepared::{OrError, PreparedCall};
use super::{arguments, registry, scripts, servers};
use crate::context::system;
use crate::protocol::{Call, MCP_PREFIX, Mode, Refusal, ToolKind, ToolResult};
use crate::sys::off_thread;

/// Prepares calls that will run in this order, so that each edit builds on those before it.
/// A call that cannot be prepared comes back as one that answers with the reason.
pub async fn prepare(runner: &Runner, calls: &[Call]) -> Vec<PreparedCall> {
    let mut context = runner.context.clone();
    let owned_calls = calls.to_vec();
    let found: Vec<_> = off_thread(move || {
        owned_calls.iter().map(|call| prepare_local(&mut context, call)).collect()
    })
    .await;
    let mut all = Vec::new();
    for (call, local) in calls.iter().zip(found) {
        let outcome = match local {
            Some(outcome) => outcome,
            None => prepare_served(runner, call).await,
        };
        let prepared =
            outcome.unwrap_or_else(|error| PreparedCall::answer(ToolResult::error(error)));
        all.push(named(prepared, call));
    }
    all
}

/// `None` if it is neither a built-in tool nor a script.
fn prepare_local(context: &mut Context, call: &Call) -> Option<OrError<PreparedCall>> {
    let mode = context.policy.mode;
    if let Some(tool) = registry::find(&call.name) {
        if !tool.kind.exists_in(mode) {
            return Some(Ok(PreparedCall::answer(refusal_by_mode(&call.name, mode))));
        }
        return Some(tool.prepare(context, call));
    }
    let script =
        scripts::all(context).tools.into_iter().find(|tool| tool.spec.name == call.name)?;
    if !mode.runs() {
        return Some(Ok(PreparedCall::answer(refusal_by_mode(&call.name, mode))));
    }
    Some(script.prepare(context, call))
}

async fn prepare_served(runner: &Runner, call: &Call) -> OrError<PreparedCall> {
    // A resumed session can call a tool whose server has yet to start.
    if call.name.starts_with(MCP_PREFIX) && servers::find(runner, &call.name).is_none() {
        servers::wait_for_start(runner).await;
    }
    let Some((server, tool)) = servers::find(runner, &call.name) else {
        let set = runner.context.journal.working_set();
        let offered: Vec<&str> = set.setup.tools.iter().map(|tool| tool.name.as_str()).collect();
        return Err(format!(
            "There is no tool {:?}. The tools are: {}.",
            call.name,
            offered.join(", ")
        ));
    };
    let policy = &runner.context.policy;
    if !servers::exists_under(&tool, policy) {
        return Ok(PreparedCall::answer(refusal_by_mode(&call.name, policy.mode)));
    }
    let given = arguments::parse(call, &tool.spec.parameters)?;
    Ok(servers::prepare(&server, tool, given))
}

/// Says which tool's rules judge the call. A script is judged as the command that it is.
pub(super) fn named(mut prepared: PreparedCall, call: &Call) -> PreparedCall {
    let access = &mut prepared.access;
    if access.script.is_some() {
        access.kind = ToolKind::Run;
        registry::name_of(ToolKind::Run).clone_into(&mut access.tool);
    } else {
        access.kind = call.summary.kind;
        access.tool.clone_from(&call.name);
    }
    prepared
}

/// The answer to a call whose tool the mode does not have.
pub fn refusal_by_mode(tool: &str, mode: Mode) -> ToolResult {
    let refusal = format!("Refused: there is no {tool} now. {}", system::mode(mode));
    ToolResult::denied(Refusal::Mode(mode), refusal)
}
