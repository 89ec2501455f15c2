//! One prompt to an external agent, followed to its end.

use std::time::Duration;

use futures_util::future::{FusedFuture, FutureExt};
use tokio::time::{Instant, sleep_until};

use super::mirror::Mirror;
use super::naming::logged_call;
use super::permission;
use crate::agent::turn::Turn;
use crate::external::{Ending, ExternalAgent, Update};
use crate::protocol::{Entry, Result, ToolResult};
use crate::provider::Delta;
use crate::wire::rpc;

/// An agent that has not stopped this long after an interrupt is ended.
const STOP_LIMIT: Duration = Duration::from_secs(2);

/// How the agent ended its turn, or what went wrong on its side.
type Ended = Result<Ending, rpc::Error>;

/// Fails only where our own log does.
pub async fn run(
    turn: &Turn<'_>,
    external: &mut ExternalAgent,
    prompt: String,
    mirror: &mut Mirror<'_>,
) -> Result<Ended> {
    external.discard_inbox();
    let mut answer = external.adapter.prompt(&external.link, prompt).fuse();
    let mut deadline = None;
    let gone = || Update::Ended(Err(rpc::Error::new(rpc::Error::CLOSED, "")));
    loop {
        let updates = tokio::select! {
            biased;
            () = turn.cancel.cancelled(), if deadline.is_none() => {
                external.adapter.interrupt(&external.link);
                deadline = Some(Instant::now() + STOP_LIMIT);
                continue;
            }
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                vec![gone()]
            }
            // Before the answer, which must come after all that was said before it.
            message = external.inbox.recv() => match message {
                Some(message) => external.translate(&message, &turn.agent.services.workspace.root),
                None => {
                    let mut last = (&mut answer).now_or_never().unwrap_or_default();
                    last.push(gone());
                    last
                }
            },
            updates = &mut answer, if !answer.is_terminated() => updates,
            // A child of its own may keep its output open.
            _ = external.child.report() => vec![gone()],
        };
        for update in updates {
            if let Some(ended) = follow(turn, &external.link, update, mirror).await? {
                return Ok(ended);
            }
        }
    }
}

/// Acts on one update. `None` while the agent's turn goes on.
async fn follow(
    turn: &Turn<'_>,
    link: &rpc::Link,
    update: Update,
    mirror: &mut Mirror<'_>,
) -> Result<Option<Ended>> {
    let journal = &turn.agent.journal;
    match update {
        Update::Text(piece) => mirror.text(&piece),
        Update::Said(whole) => mirror.said(&whole),
        Update::Reasoning(piece) => mirror.draft.add(Delta::Reasoning(&piece)),
        Update::Began(call) => mirror.began(call),
        Update::Done { call, ok, output, exit } => {
            mirror.done(call, ToolResult { ok, exit, ..ToolResult::ok(output) }).await?;
        }
        Update::Declined { request, answer } => link.respond(request, answer),
        Update::Plan(plan) => {
            journal.append(Entry::Plan(plan)).await?;
        }
        Update::Usage(usage) => mirror.count(usage),
        Update::Window(window) => turn.agent.external_window.set(Some(window)),
        Update::Ended(ended) => return Ok(Some(ended)),
        Update::Asks { request, call, answers } => {
            mirror.began(call.clone());
            let Some(refusal) = permission::refusal(turn, &call).await else {
                link.respond(request, answers.allow);
                return Ok(None);
            };
            let answer = if turn.cancel.is_cancelled() { answers.call_off } else { answers.refuse };
            link.respond(request, answer);
            if refusal.reason().is_some() {
                let target = logged_call(&call).summary.target;
                journal.note(format!("{target}. {}", refusal.output)).await?;
            }
            mirror.refuse(&call, refusal);
        }
    }
    Ok(None)
}
