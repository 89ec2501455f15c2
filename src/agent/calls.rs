//! The one path of a call: prepare, decide, run.

use futures_util::{Stream, StreamExt, stream};

use super::gate::{self, Decided};
use super::instructions;
use super::turn::Turn;
use crate::config::CheckCommand;
use crate::policy::Confinement;
use crate::protocol::{Call, Refusal, Result, ToolKind, ToolResult};
use crate::tools::{self, Output, PreparedCall, Runner};

/// So many reads, or subagents, run side by side.
const CALLS_AT_ONCE: usize = 8;

/// Prepares the calls and has them decided. The stream runs those that were approved, and gives
/// one output for each call, in the order of the calls.
pub async fn execute<'a>(
    turn: &'a Turn<'a>,
    calls: &[Call],
) -> impl Stream<Item = Result<Output>> + use<'a> {
    turn.agent.services.undo.warm_up();
    let prepared = tools::prepare(&turn.runner(), calls).await;
    decide_and_run(turn, calls, prepared).await
}

/// The rest of `execute`, for calls that have been prepared.
pub async fn decide_and_run<'a>(
    turn: &'a Turn<'a>,
    calls: &[Call],
    mut prepared: Vec<PreparedCall>,
) -> impl Stream<Item = Result<Output>> + use<'a> {
    keep_to_role(turn, &mut prepared);
    instructions::screen(turn, calls, &mut prepared).await;
    let decided = gate::decide(turn, calls, prepared).await;

    // A new one, since the user's answers may have changed the policy.
    let runner = turn.runner();
    // Reads never write to the log, so none can be left holding it while the stream is not polled.
    let only_reads = calls.iter().all(|call| call.summary.kind.only_reads());
    let at_once = if only_reads || delegates(calls) { CALLS_AT_ONCE } else { 1 };
    stream::iter(decided).map(move |call| run(turn, call, runner.clone())).buffered(at_once)
}

/// Subagents do write to the log, so their stream has to be polled to its end without a pause.
pub fn delegates(calls: &[Call]) -> bool {
    calls.iter().all(|call| call.summary.kind == ToolKind::Delegate)
}

/// Refuses what a subagent's definition does not leave it.
fn keep_to_role(turn: &Turn, prepared: &mut [PreparedCall]) {
    let Some(role) = &turn.agent.role else { return };
    let policy = turn.policy();
    for call in prepared.iter_mut().filter(|call| !role.tools.permits(&call.access, &policy)) {
        let mut refusal =
            format!("Refused: as a subagent, you cannot use {} so.", call.access.tool);
        if let Some(tools) = &role.definition.tools {
            refusal += &format!(" You have only: {}.", tools.join(", "));
        }
        *call = PreparedCall::answer(ToolResult::denied(Refusal::Definition, refusal));
    }
}

/// Runs a check in the usual sandbox. The user's own needs no yes, but a deny rule holds for it.
pub async fn run_check(turn: &Turn<'_>, check: &CheckCommand) -> Result<Output> {
    let calls = [tools::check_call(&check.command, &turn.agent.services.settings)];
    let mut prepared = tools::prepare(&turn.runner(), &calls).await;
    let decided = match prepared.pop() {
        Some(prepared) if check.is_users_own && is_confined(turn, &prepared).await => {
            Some(gate::decide_users_own(turn, &calls[0], prepared).await)
        }
        prepared => gate::decide(turn, &calls, Vec::from_iter(prepared)).await.pop(),
    };
    let mut output = match decided {
        Some(decided) => run(turn, decided, turn.runner()).await?,
        None => Output::default(),
    };
    output.result.target.clone_from(&check.command);
    Ok(output)
}

/// Without the sandbox, a check would run the model's edits with the user's rights.
async fn is_confined(turn: &Turn<'_>, prepared: &PreparedCall) -> bool {
    let confinement = turn.policy_for(&prepared.access).await.confinement;
    matches!(confinement, Confinement::Sandboxed | Confinement::Waived)
}

pub async fn run(turn: &Turn<'_>, call: Decided, runner: Runner) -> Result<Output> {
    let mut output = match call {
        Decided::Approved(approved) => approved.run(&runner).await?,
        Decided::Refused(result) => result.into(),
    };
    if let Some(delegation) = output.delegation.take() {
        let begun = output.result;
        output = turn.supervisor.delegate(turn, &begun.call, *delegation).await?;
        if !begun.output.is_empty() {
            output.result.output += &format!("\n{}", begun.output);
        }
        output.cap(runner.context.result_limit());
        let ToolResult { call, tool, kind, target, .. } = begun;
        output.result = ToolResult { call, tool, kind, target, ..output.result };
    }
    if let Some(changes) = output.changes.take()
        && !changes.is_empty()
    {
        output.changes =
            gate::review(turn, changes, &output.git_settings, &mut output.result).await?;
    }
    Ok(output)
}
