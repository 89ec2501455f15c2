//! One step's request to a model.

use super::{Caps, window};
use crate::protocol::{Entry, Failure, Message, Mode, Notice, Reply, Result, Usage};
use crate::provider::{Client, Delta, Kind, ProviderError, new_call_id};
use crate::runtime::Host;
use crate::runtime::draft::Draft;
use crate::text::{self, t};

const ATTEMPTS: u32 = 3;

/// `None` if the user interrupted.
/// Within a turn, the head of the request changes only with the mode and the window, which `prepared_for` holds.
pub async fn next_reply(
    host: &Host,
    prepared_for: &mut Option<(Mode, u64)>,
    caps: &mut Caps,
) -> Result<Option<Reply>> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        let Some(models) = host.desk.cancel().run_until_cancelled(host.models()).await else {
            return Ok(None);
        };
        let models = models?;
        let now = (host.toolbox.policy.borrow().mode, host.window());
        if prepared_for.replace(now) != Some(now) {
            super::setup::refresh(host)?;
        }
        let follows_results = host
            .journal
            .set()
            .items
            .last()
            .is_some_and(|last| matches!(last.message, Message::Tool { .. }));
        let client = if follows_results { &models.tool } else { &models.chat };
        window::make_room(host, caps).await?;
        host.send_status();
        let sent = host.journal.set().tokens();
        let fault = match stream(host, client, sent).await? {
            None => return Ok(None),
            Some(Ok(reply)) => return Ok(Some(complete(host, client, reply, sent, caps))),
            Some(Err(fault)) => fault,
        };
        match fault.kind {
            // The window is smaller than we thought.
            Kind::Overflow if attempts < ATTEMPTS => {
                let window = fault.window().filter(|window| *window < sent).unwrap_or(sent);
                host.toolbox.window.set(window.min(host.window()).max(1000));
            }
            Kind::BadCall if attempts < ATTEMPTS => {
                host.journal.append(Entry::Note {
                    text: format!("Your call was not accepted: {}", fault.message),
                })?;
            }
            _ => return Err(fault.explain(&client.model())),
        }
    }
}

/// Whatever had been streamed before an interrupt or a fault is kept.
async fn stream(
    host: &Host,
    client: &Client,
    sent: u64,
) -> Result<Option<Result<Reply, ProviderError>>, Failure> {
    let (draft, cancel) = (Draft::new(&host.journal), host.desk.cancel());
    if client.is_blind()
        && host.journal.set().items.iter().any(|item| !item.message.images().is_empty())
    {
        let message =
            t!("provider.dropped", model = client.model().name, what = t!("provider.images"));
        host.say_once(Notice::new("parameter_dropped", message));
    }
    let render = || host.journal.with_request(|request| client.body(request));
    let mut on_delta = |delta: Delta| draft.add(delta);
    let mut ended = tokio::select! {
        biased;
        () = cancel.cancelled() => Ok(None),
        failure = draft.keep_saving() => Err(failure),
        reply = client.complete(render, &mut on_delta) => Ok(Some(reply)),
    };
    if let Ok(Some(Ok(reply))) = &ended {
        let Some(window) = silent_cut(reply.usage, sent) else { return ended };
        let message =
            t!("model.truncated", window = window, sent = sent, prefix = client.model().prefix);
        host.journal.notice("truncated", message.clone())?;
        host.toolbox.window.set(window.min(host.window()));
        ended = Ok(Some(Err(ProviderError::new(Kind::Overflow, message))));
    }
    match &ended {
        Ok(Some(Err(ProviderError { kind: Kind::Overflow | Kind::BadCall, message })))
            if draft.has_begun() =>
        {
            draft.add(Delta::Retry(message.clone(), std::time::Duration::ZERO));
        }
        _ => {}
    }
    if let Some(partial) = draft.take() {
        let model = client.model().name.clone();
        host.journal.append(Entry::Assistant(Reply { model, ..partial }))?;
    }
    ended
}

/// A server that cuts a prompt reports having read just its window, which is a power of two.
fn silent_cut(usage: Option<Usage>, sent: u64) -> Option<u64> {
    let read = usage?.input;
    let window = read.checked_next_power_of_two()?;
    (window >= 512 && window - read <= 4 && sent > window * 4 / 3).then_some(window)
}

fn complete(host: &Host, client: &Client, mut reply: Reply, sent: u64, caps: &mut Caps) -> Reply {
    // Some servers number their calls from zero in every reply, and others refuse such a history.
    for at in 0..reply.calls.len() {
        let id = &reply.calls[at].id;
        if reply.calls[..at].iter().any(|earlier| earlier.id == *id)
            || host.journal.set().has_call(id)
        {
            reply.calls[at].id = new_call_id();
        }
    }
    // A server that reports no usage must not get round the caps.
    let usage = reply.usage.filter(|usage| usage.input > 0).unwrap_or_else(|| {
        let written =
            reply.calls.iter().map(|call| &call.arguments).chain([&reply.text, &reply.reasoning]);
        Usage {
            input: sent,
            output: written.map(|text| text::tokens(text)).sum(),
            ..Usage::default()
        }
    });
    reply.cost = client.model().price.map(|price| price.of(usage)).or(reply.cost);
    caps.spend(&reply, usage.input.saturating_add(usage.output));
    reply
}
