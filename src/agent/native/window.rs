//! Keeping the next request inside the window, by pruning and by checkpoints.

use crate::agent::conversation::Agent;
use crate::agent::hooks::session as hooks;
use crate::agent::turn::Turn;
use crate::context::checkpoint::{self, TooLarge};
use crate::context::{self, Cache, Fit, Fitting};
use crate::hooks::Trigger;
use crate::protocol::{Entry, Failure, FailureKind, Pruning, Result};
use crate::provider::Client;
use crate::sys::{LogErr, off_thread};
use crate::text::{self, t};

/// The tokens that a request may take.
fn room(agent: &Agent) -> u64 {
    let models = agent.models();
    context::room(models.window(), models.chat().and_then(|model| model.max_output))
}

pub async fn make_room(turn: &Turn<'_>, client: &Client) -> Result<()> {
    let agent = turn.agent;
    let settings = &agent.services.settings;
    let cache =
        Cache { tariff: client.tariff(), now: text::now(), marker: agent.cache_marker.get() };
    let prunes = settings.pruning == Pruning::Auto;
    let mut fitting = Fitting::new(room(agent), prunes, cache, settings.tail_messages);
    while !turn.cancel.is_cancelled() {
        let set = agent.journal.working_set();
        let next;
        (next, fitting) = off_thread(move || (fitting.next(&set), fitting)).await;
        match next.map_err(|sizes| too_large(agent, &sizes))? {
            Some(Fit::Prune(prune)) => {
                agent.journal.append(Entry::Prune(prune)).await?;
            }
            Some(Fit::Checkpoint(draft)) => {
                if !hooks::lets_compact(turn, Trigger::Auto, "").await? {
                    break;
                }
                write_checkpoint(turn, draft, "", Trigger::Auto).await?;
            }
            None => break,
        }
    }
    agent.cache_marker.set(fitting.marker());
    Ok(())
}

/// Writes a checkpoint now. Returns whether there was anything to compact.
pub async fn compact(turn: &Turn<'_>, focus: &str) -> Result<bool> {
    let agent = turn.agent;
    let set = agent.journal.working_set();
    let room = room(agent);
    let tail_messages = agent.services.settings.tail_messages;
    let draft = off_thread(move || checkpoint::draft(&set, room, tail_messages)).await;
    let Some(draft) = draft.map_err(|sizes| too_large(agent, &sizes))? else { return Ok(false) };
    if hooks::lets_compact(turn, Trigger::Manual, focus).await? {
        write_checkpoint(turn, draft, focus, Trigger::Manual).await?;
    }
    Ok(true)
}

async fn write_checkpoint(
    turn: &Turn<'_>,
    draft: checkpoint::Draft,
    focus: &str,
    trigger: Trigger,
) -> Result<()> {
    let journal = &turn.agent.journal;
    let transcript = draft.transcript(&journal.working_set(), focus);
    let narrating = turn.agent.one_shot(checkpoint::NARRATOR, &transcript);
    let Some(narrated) = turn.cancel.run_until_cancelled(narrating).await else { return Ok(()) };
    // The checkpoint stands without a narrative, so a failure is no error.
    let reply = narrated.log_err();

    let narrative = reply.as_ref().map_or("", |reply| &reply.text);
    let (mut checkpoint, omitted) = draft.finish(&journal.working_set(), narrative);
    if let Some(reply) = reply {
        turn.spend(reply.usage.unwrap_or_default(), reply.cost);
        checkpoint.written_by = Some(reply.bill());
    }
    let summary = checkpoint.text.clone();
    journal.append(Entry::Checkpoint(Box::new(checkpoint))).await?;
    if !omitted.is_empty() {
        let entries = text::listed(omitted.iter().map(|id| format!("#{id}")));
        journal.notice("checkpoint_omits", t!("context.omitted", entries = entries)).await?;
    }
    hooks::compacted(turn, trigger, summary).await
}

fn too_large(agent: &Agent, sizes: &TooLarge) -> Failure {
    let message = t!(
        "context.too_large",
        window = text::count(agent.models().window()),
        system = text::count(sizes.system),
        tools = text::count(sizes.tools),
        words = text::count(sizes.words),
    );
    Failure::new(FailureKind::DoesNotFit, message)
}
