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
use crate::protocol::{
    Call, ChildEntry, Entry, Event, Failure, FailureKind, Message, Notice, Outcome, Refusal, Reply,
    Result, Stop, ToolKind, ToolResult,
};
use crate::provider::new_call_id;
use crate::text::{self, t};
use crate::tools::{self, Output};

/// Of a subagent's command, the parent's verdict reads this much of the end.
const REPORT_BYTES: usize = 4000;

/// Has a subagent take the whole prompt, as if the model had handed it on, and repeats its answer.
pub async fn run_fork(turn: &Turn<'_>, agent: &str) -> Result<Outcome> {
    let journal = &turn.agent.journal;
    let task = journal.working_set().last_prompt().to_owned();
    let free = Reply { cost: Some(0.0), ..Reply::default() };
    let typed = journal.working_set().last_command.clone();
    let call = tools::delegate_call(new_call_id(), &task, agent, typed);
    let reply = Reply { calls: vec![call], ..free.clone() };
    journal.append(Entry::Assistant(reply.clone())).await?;
    run_calls(turn, &reply).await?;
    if turn.cancel.is_cancelled() {
        return Ok(Outcome::Interrupted);
    }
    let last = journal.working_set().items.last().map(|item| item.message.clone());
    let Some(Message::Tool { text, ok, .. }) = last else { return Ok(Outcome::Finished) };
    if !ok {
        if turn.is_capped().await? {
            return Ok(Outcome::Capped);
        }
        return Err(Failure::new(FailureKind::Subagent, text));
    }
    turn.ui().send(Event::Text(text.clone()));
    journal.append(Entry::Assistant(Reply { text, ..free })).await?;
    Ok(Outcome::Finished)
}

pub async fn run(turn: &Turn<'_>) -> Result<Outcome> {
    let journal = &turn.agent.journal;
    turn.fail_if_halted()?;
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
        turn.fail_if_halted()?;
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
        if hooked::exist(turn) || calls::delegates(batch) {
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

/// Neighbouring reads or subagents run side by side, and neighbouring edits share a dialog.
fn go_together(first: &Call, second: &Call) -> bool {
    let kinds = [first.summary.kind, second.summary.kind];
    kinds == [ToolKind::Delegate; 2]
        || kinds.iter().all(|kind| kind.only_reads())
        || kinds.iter().all(|kind| kind.edits_files())
}

fn reason_not_to_run(turn: &Turn, reply: &Reply) -> Option<ToolResult> {
    if turn.cancel.is_cancelled() {
        return Some(ToolResult::interrupted());
    }
    if turn.halted.borrow().is_some() {
        let refusal = Refusal::Hook(String::new());
        return Some(ToolResult::denied(refusal, "Not run: a hook ended the turn."));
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
    let is_beside_parent = turn.agent.role.as_ref().is_some_and(|role| !role.is_isolated);
    if is_beside_parent && output.result.ran.is_some() {
        let ending = text::tail(&output.result.output, REPORT_BYTES).to_owned();
        let result =
            Box::new(ToolResult { output: ending, archive: Vec::new(), ..output.result.clone() });
        turn.agent.journal.of_changes().append(Entry::Child(ChildEntry::Ran { result })).await?;
    }
    turn.agent.journal.append_with(Entry::ToolResult(output.result), output.blobs).await?;
    Ok(())
}

/// Tells the user why a last answer is not a proper one.
async fn explain_ending(turn: &Turn<'_>, reply: &Reply) -> Result<()> {
    let journal = &turn.agent.journal;
    match reply.stop {
        Stop::Length => journal.notice(Notice::OUTPUT_CAP, t!("reply.cut")).await,
        Stop::Refusal => journal.notice(Notice::MODEL_REFUSED, t!("reply.refused")).await,
        Stop::End | Stop::Interrupted if reply.text.trim().is_empty() => {
            journal.notice("empty_answer", t!("reply.empty")).await
        }
        Stop::End | Stop::Interrupted => Ok(()),
    }
}
