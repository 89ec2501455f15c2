//! The one path of a call: prepare, decide, run.

use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::gate::{self, Decided};
use super::instructions;
use super::turn::Turn;
use crate::config::CheckCommand;
use crate::policy::Confinement;
use crate::protocol::{Call, Result};
use crate::tools::{self, Output, PreparedCall, Runner};

const READS_AT_ONCE: usize = 8;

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
    instructions::screen(turn, calls, &mut prepared).await;
    let decided = gate::decide(turn, calls, prepared).await;

    // A new one, since the user's answers may have changed the policy.
    let runner = turn.runner();
    // Reads never write to the log, so none can be left holding it while the stream is not polled.
    let only_reads = calls.iter().all(|call| call.summary.kind.only_reads());
    let at_once = if only_reads { READS_AT_ONCE } else { 1 };
    stream::iter(decided).map(move |call| run(turn, call, runner.clone())).buffered(at_once)
}

/// Executes the calls to their end.
pub async fn outputs(turn: &Turn<'_>, calls: &[Call]) -> Result<Vec<Output>> {
    execute(turn, calls).await.try_collect().await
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

async fn run(turn: &Turn<'_>, call: Decided, runner: Runner) -> Result<Output> {
    let mut output = match call {
        Decided::Approved(approved) => approved.run(&runner).await?,
        Decided::Refused(result) => result.into(),
    };
    if let Some(changes) = output.changes.take()
        && !changes.is_empty()
    {
        output.changes =
            gate::review(turn, changes, &output.git_settings, &mut output.result).await?;
    }
    Ok(output)
}
