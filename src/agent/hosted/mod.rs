//! A turn that an external agent takes. elpis gives it the context, decides what it asks, and logs
//! what it reports.
//!
//! `connect` gets an agent with a thread open. `exchange` sends it one prompt and follows its
//! updates: a `Mirror` turns them into entries, and `permission` takes its requests to the gate.

mod connect;
mod exchange;
mod mirror;
mod naming;
mod permission;

use connect::Connected;
use mirror::Mirror;

use super::draft::Draft;
use super::prompt::log_steering;
use super::turn::Turn;
use crate::external::Ending;
use crate::journal::Journal;
use crate::protocol::{
    Entry, EntryId, Failure, FailureKind, Message, Notice, Outcome, Result, Stop, Thread, Word,
};
use crate::text::t;
use crate::undo::Watch;

pub async fn run(turn: &Turn<'_>) -> Result<Outcome> {
    let agent = turn.agent;
    let journal = &agent.journal;
    let runtime = agent.runtime();
    turn.ui().notify_once(Notice::new("hosted", t!("runtime.limits", name = runtime.word())));
    if journal.working_set().mode != turn.mode() {
        journal.append(Entry::Mode { mode: turn.mode() }).await?;
    }
    let Some(connected) = turn.cancel.run_until_cancelled(connect::connect(agent)).await else {
        return Ok(Outcome::Interrupted);
    };
    let Connected { mut external, mut briefing, mut first_unsent } = connected?;

    let mut ending = Ending::Finished;
    let watching = || Watch::begin(&agent.services.undo, journal, "");
    while let Some(changes) = turn.cancel.run_until_cancelled(watching()).await {
        let prompt = std::mem::take(&mut briefing) + &said_since(journal, first_unsent);
        let thread = external.thread.clone().map(|id| Thread { id, session: journal.session().id });
        first_unsent = journal.append(Entry::Runtime { runtime, thread }).await?;

        let draft = Draft::new(agent);
        let mut mirror = Mirror::new(turn, &draft, changes);
        let ended = tokio::select! {
            ended = exchange::run(turn, &mut external, prompt, &mut mirror) => ended?,
            failure = draft.keep_saving() => return Err(failure),
        };
        let is_interrupted = turn.cancel.is_cancelled();
        let stop = match &ended {
            Ok(ending) if !is_interrupted => ending.stop(),
            _ => Stop::Interrupted,
        };
        // The draft is saved no further, so that its last write cannot follow the reply's.
        mirror.finish(stop).await?;
        match ended {
            Err(_) if is_interrupted => {
                external.child.stop().await;
                return Ok(Outcome::Interrupted);
            }
            Err(error) => return Err(external.explain(error).await),
            Ok(_) if is_interrupted => break,
            Ok(latest) => ending = latest,
        }
        // Steering, and the reason for a rejection, reach it as its next prompt.
        log_steering(turn, turn.supervisor.take_steering()).await?;
        if said_since(journal, first_unsent).is_empty() {
            break;
        }
    }
    agent.external.replace(Some(external));
    if turn.cancel.is_cancelled() {
        return Ok(Outcome::Interrupted);
    }
    conclude(journal, runtime.word(), ending).await
}

/// Tells the user if the agent stopped short. The notices have the codes that our own loop uses.
async fn conclude(journal: &Journal, name: &str, ending: Ending) -> Result<Outcome> {
    match ending {
        Ending::Finished => Ok(Outcome::Finished),
        Ending::OutputCap => {
            journal.notice(Notice::OUTPUT_CAP, t!("runtime.output_cap", name = name)).await?;
            Ok(Outcome::Capped)
        }
        Ending::RequestCap => {
            journal.notice(Notice::CAPPED, t!("runtime.request_cap", name = name)).await?;
            Ok(Outcome::Capped)
        }
        Ending::Refused => {
            journal.notice(Notice::MODEL_REFUSED, t!("reply.refused")).await?;
            Err(Failure::new(FailureKind::Runtime, t!("runtime.refused", name = name)))
        }
    }
}

/// What the user and elpis have said from this entry on.
fn said_since(journal: &Journal, first: EntryId) -> String {
    let set = journal.working_set();
    let mut said = Vec::new();
    for item in &set.items {
        if item.id >= first && !item.is_checkpoint && matches!(item.message, Message::User { .. }) {
            said.push(item.text());
        }
    }
    said.join("\n\n")
}
