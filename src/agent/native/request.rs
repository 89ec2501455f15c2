//! One step's request to a model.

use super::setup::Head;
use super::{images, window};
use crate::agent::draft::Draft;
use crate::agent::turn::Turn;
use crate::context::WorkingSet;
use crate::protocol::{
    Entry, Failure, FailureKind, Message, Notice, Reply, Request, Result, Stop, Usage,
};
use crate::provider::{Client, Delta, Kind, Patience, ProviderError, new_call_id};
use crate::text::{self, t};

/// How often a request is sent, where a refusal shows how to mend it.
const ATTEMPTS: u32 = 3;

/// How a stream ended.
enum Streamed {
    Reply(Box<Reply>),
    Failed(ProviderError),
    Interrupted,
}

/// Gets the next reply, and counts it against the budget. `None` if the user interrupted.
pub async fn next_reply(turn: &Turn<'_>, head: &mut Head) -> Result<Option<Reply>> {
    let journal = &turn.agent.journal;
    let models = turn.agent.models();
    let Some(clients) = turn.cancel.run_until_cancelled(models.clients()).await else {
        return Ok(None);
    };
    let clients = clients?;
    let mut attempts = 0;
    let mut was_empty = false;
    loop {
        attempts += 1;
        head.refresh(turn).await?;
        let follows_results = ends_with_result(&journal.working_set());
        let client = if follows_results { &clients.tool } else { &clients.chat };
        window::make_room(turn, client).await?;
        turn.status_changed();

        let sent = journal.working_set().tokens();
        let error = match stream(turn, client, sent).await? {
            Streamed::Reply(reply) => {
                let reply = complete(turn, client, *reply, sent);
                if !follows_results || !is_empty(&reply) {
                    return Ok(Some(reply));
                }
                journal.append(Entry::Aside(reply.bill())).await?;
                if std::mem::replace(&mut was_empty, true) {
                    let message = t!("reply.empty_twice", model = reply.model);
                    return Err(Failure::new(FailureKind::Server, message));
                }
                continue;
            }
            Streamed::Interrupted => return Ok(None),
            Streamed::Failed(error) => error,
        };
        if error.kind == Kind::Overflow && attempts < ATTEMPTS {
            models.shrink_window(error.window().unwrap_or(sent).min(sent));
        } else if error.kind == Kind::BadCall && attempts < ATTEMPTS {
            journal.note(format!("Your call was not accepted: {}", error.message)).await?;
        } else {
            return Err(error.explain(&client.model()));
        }
    }
}

fn is_empty(reply: &Reply) -> bool {
    reply.stop == Stop::End && reply.calls.is_empty() && reply.text.trim().is_empty()
}

/// The instructions that results have brought count as part of them.
fn ends_with_result(set: &WorkingSet) -> bool {
    let last = set.items.iter().rfind(|item| !set.ledger.instructions.contains_key(&item.id));
    last.is_some_and(|last| matches!(last.message, Message::Tool { .. }))
}

/// Sends the working set, of `sent` tokens. What was streamed before an interrupt or an error is
/// kept, unless the request will be sent again.
async fn stream(turn: &Turn<'_>, client: &Client, sent: u64) -> Result<Streamed> {
    let draft = Draft::new(turn.agent);
    let mut ended = send(turn, client, &draft).await;
    if let Ok(Streamed::Reply(reply)) = &ended {
        let text_tokens = turn.agent.journal.working_set().text_tokens();
        let Some(window) = silent_cut(reply.usage, text_tokens) else { return ended };
        turn.spend(reply.usage.unwrap_or_default(), reply.cost);
        turn.agent.journal.append(Entry::Aside(reply.bill())).await?;
        let prefix = client.model().prefix.clone();
        let message = t!("model.truncated", window = window, sent = sent, prefix = prefix);
        turn.agent.journal.notice("truncated", message.clone()).await?;
        turn.agent.models().shrink_window(window);
        ended = Ok(Streamed::Failed(ProviderError::new(Kind::Overflow, message)));
    }
    if let Ok(Streamed::Failed(error)) = &ended {
        if matches!(error.kind, Kind::Overflow | Kind::BadCall) {
            draft.withdraw(error.message.clone());
        } else {
            draft.fall_back();
        }
    }
    let model = client.model().name.clone();
    draft.log_as_cut_short(model).await?;
    ended
}

async fn send(turn: &Turn<'_>, client: &Client, draft: &Draft<'_>) -> Result<Streamed> {
    let set = turn.agent.journal.working_set();
    if client.is_blind() && set.items.iter().any(|item| !item.message.images().is_empty()) {
        let images = t!("provider.images");
        let message = t!("provider.dropped", model = client.model().name, what = images);
        turn.ui().notify_once(Notice::new("parameter_dropped", message));
    }
    let mut on_delta = |delta: Delta| draft.add(delta);
    let ask = async |request: &Request| {
        let patience = Patience::new(turn.ui().attended, client.model().retry_limit);
        client.complete(|| client.body(request), patience, &mut on_delta).await
    };
    tokio::select! {
        biased;
        () = turn.cancel.cancelled() => Ok(Streamed::Interrupted),
        failure = draft.keep_saving() => Err(failure),
        reply = images::send_what_fits(turn, client, ask) => Ok(match reply? {
            Ok(reply) => Streamed::Reply(Box::new(reply)),
            Err(error) => Streamed::Failed(error),
        }),
    }
}

/// The window of a server that has cut the prompt without a word. Such a server reports having
/// read just its window, which is a power of two.
fn silent_cut(usage: Option<Usage>, sent: u64) -> Option<u64> {
    let read = usage?.input;
    let window = read.checked_next_power_of_two()?;
    let is_cut = window >= 512 && window - read <= 4 && sent > window * 4 / 3;
    is_cut.then_some(window)
}

/// Fills in what the server left out, and spends what the reply cost.
fn complete(turn: &Turn, client: &Client, mut reply: Reply, sent: u64) -> Reply {
    // Some servers number their calls from zero in every reply, and others refuse such a history.
    let set = turn.agent.journal.working_set();
    for at in 0..reply.calls.len() {
        let id = &reply.calls[at].id;
        if reply.calls[..at].iter().any(|earlier| earlier.id == *id) || set.has_call(id) {
            reply.calls[at].id = new_call_id();
        }
    }
    // A server that reports no usage must not get round the caps.
    let usage = match reply.usage {
        Some(usage) if usage.input > 0 => usage,
        _ => Usage { input: sent, output: written_tokens(&reply), ..Usage::default() },
    };
    if reply.usage != Some(usage)
        && let Some(price) = client.price(usage.input)
    {
        reply.cost = Some(price.of(usage));
    }
    turn.count_step();
    turn.spend(usage, reply.cost);
    reply
}

fn written_tokens(reply: &Reply) -> u64 {
    let arguments: u64 = reply.calls.iter().map(|call| text::tokens(&call.arguments)).sum();
    arguments + text::tokens(&reply.text) + text::tokens(&reply.reasoning)
}
