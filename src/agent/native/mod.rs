//! Our own agent loop: ask the model, run its calls, and again until it has none.
//!
//! `request` gets one reply. Before it does, `setup` brings the system prompt and the tools up to
//! date, and `window` makes the history fit. `images` leaves out those that do not.

mod images;
mod request;
mod setup;
mod window;

use std::pin::pin;

use futures_util::StreamExt;
pub use window::compact;

use super::prompt::log_steering;
use super::turn::Turn;
use super::{calls, hooked, instructions};
use crate::protocol::{Call, Entry, NotRun, Outcome, Reply, Result, Stop, ToolResult};
use crate::text::t;
use crate::tools::{self, Output};

pub async fn run(turn: &Turn<'_>) -> Result<Outcome> {
    let journal = &turn.agent.journal;
    let mut head = setup::Head::gather(turn).await?;
    loop {
        let Some(reply) = request::next_reply(turn, &mut head).await? else {
            return Ok(Outcome::Interrupted);
        };
        journal.append(Entry::Assistant(reply.clone())).await?;
        run_calls(turn, &reply).await?;
        instructions::append_due(turn).await?;
        if turn.cancel.is_cancelled() {
            return Ok(Outcome::Interrupted);
        }
        if let Some(failure) = turn.halted.take() {
            return Err(failure);
        }
        let steering = turn.supervisor.take_steering();
        if reply.calls.is_empty() && steering.is_empty() {
            explain_ending(turn, &reply).await?;
            return Ok(Outcome::Finished);
        }
        log_steering(turn, steering).await?;
        if turn.is_capped().await? {
            return Ok(Outcome::Capped);
        }
    }
}

/// Each call gets exactly one result, in the order of the calls.
async fn run_calls(turn: &Turn<'_>, reply: &Reply) -> Result<()> {
    let calls: Vec<Call> = reply.calls.iter().map(tools::unwrap_call).collect();
    for batch in calls.chunk_by(go_together) {
        if let Some(refusal) = reason_not_to_run(turn, reply) {
            for call in batch {
                log_result(turn, call, refusal.clone().answering(call).into()).await?;
            }
            continue;
        }
        if hooked::exist(turn) {
            for (call, output) in batch.iter().zip(hooked::outputs(turn, batch).await?) {
                log_result(turn, call, output).await?;
            }
        } else {
            let mut outputs = pin!(calls::execute(turn, batch).await);
            for call in batch {
                if let Some(output) = outputs.next().await {
                    log_result(turn, call, output?).await?;
                }
            }
        }
        if !batch[0].summary.kind.only_reads() {
            turn.agent.services.hooks.notice_changes().await;
        }
    }
    Ok(())
}

/// Neighbouring reads run side by side, and neighbouring edits share a dialog.
fn go_together(first: &Call, second: &Call) -> bool {
    let kinds = [first.summary.kind, second.summary.kind];
    kinds.iter().all(|kind| kind.only_reads()) || kinds.iter().all(|kind| kind.edits_files())
}

fn reason_not_to_run(turn: &Turn, reply: &Reply) -> Option<ToolResult> {
    if turn.cancel.is_cancelled() {
        return Some(ToolResult::interrupted());
    }
    if turn.halted.borrow().is_some() {
        return Some(ToolResult::not_run(NotRun::Denied, "Not run: a hook ended the turn."));
    }
    if reply.stop != Stop::End {
        let error = "Not run: your reply was cut off before it ended. Send fewer or smaller calls.";
        return Some(ToolResult::error(error));
    }
    None
}

async fn log_result(turn: &Turn<'_>, call: &Call, output: Output) -> Result<()> {
    turn.budget.borrow_mut().count_result(call, &output.result);
    instructions::note_changes(turn, &output.result);
    turn.agent.journal.append_with(Entry::ToolResult(output.result), output.blobs).await?;
    Ok(())
}

/// Tells the user why a last answer is not a proper one.
async fn explain_ending(turn: &Turn<'_>, reply: &Reply) -> Result<()> {
    let journal = &turn.agent.journal;
    match reply.stop {
        Stop::Length => journal.notice("output_cap", t!("reply.cut")).await,
        Stop::Refusal => journal.notice("model_refused", t!("reply.refused")).await,
        Stop::End | Stop::Interrupted if reply.text.trim().is_empty() => {
            journal.notice("empty_answer", t!("reply.empty")).await
        }
        Stop::End | Stop::Interrupted => Ok(()),
    }
}
