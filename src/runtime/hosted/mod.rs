//! A turn that another agent takes. elpis gives it the context, decides what it asks, and logs what it reports.

mod mirror;
mod permission;

use std::time::Duration;

use futures_util::future::{FusedFuture, FutureExt};
use tokio::time::Instant;

use mirror::Mirror;

use super::Host;
use super::draft::Draft;
use crate::context::{checkpoint, system};
use crate::external::{Ending, ExternalAgent, Place, Update};
use crate::protocol::{
    Entry, EntryId, Failure, FailureKind, Message, Notice, Outcome, Result, Stop, Thread,
    ToolResult, Word,
};
use crate::provider::Delta;
use crate::text::t;
use crate::wire::rpc;
use crate::workspace::instructions;

const STARTING: Duration = Duration::from_secs(90);
/// An agent that has not stopped this long after an interrupt is ended.
const STOPPING: Duration = Duration::from_secs(2);

pub async fn turn(host: &Host) -> Result<Outcome> {
    let (runtime, mode, cancel) =
        (host.runtime(), host.toolbox.policy.borrow().mode, host.desk.cancel());
    host.say_once(Notice::new("hosted", t!("runtime.limits", name = runtime.word())));
    if host.journal.set().mode != mode {
        host.journal.append(Entry::Mode { mode })?;
    }
    let Some(connected) = cancel.run_until_cancelled(connect(host)).await else {
        return Ok(Outcome::Interrupted);
    };
    let (mut agent, mut text, mut first_unsent) = connected?;
    let mut ending = Ending::Finished;
    while host.toolbox.watch.begin(&host.journal).await {
        text += &unsent(host, first_unsent);
        let thread =
            agent.thread.clone().map(|id| Thread { id, session: host.journal.session().id });
        first_unsent = host.journal.append(Entry::Runtime { runtime, thread })?;

        let draft = Draft::new(&host.journal);
        let mut mirror = Mirror::new(host, &draft);
        let ended = tokio::select! { ended = converse(host, &mut agent, std::mem::take(&mut text), &mut mirror) => ended?, failure = draft.keep_saving() => return Err(failure) };
        mirror
            .finish(match &ended {
                Ok(ending) if !cancel.is_cancelled() => ending.stop(),
                _ => Stop::Interrupted,
            })
            .await?;
        match ended {
            Err(_) if cancel.is_cancelled() => {
                agent.child.stop().await;
                return Ok(Outcome::Interrupted);
            }
            Err(error) => return Err(agent.explain(error).await),
            Ok(_) if cancel.is_cancelled() => break,
            Ok(latest) => ending = latest,
        }
        // Steering, and the reason for a rejection, reach it as its next prompt.
        for input in host.desk.steering.take() {
            host.hear(input, true).await?;
        }
        if unsent(host, first_unsent).is_empty() {
            break;
        }
    }
    host.agent.replace(Some(agent));
    if cancel.is_cancelled() { Ok(Outcome::Interrupted) } else { conclude(host, ending) }
}

/// Tells the user if the agent stopped short. The notices have the codes that our own loop uses.
fn conclude(host: &Host, ending: Ending) -> Result<Outcome> {
    let name = host.runtime().word();
    match ending {
        Ending::Finished => Ok(Outcome::Finished),
        Ending::OutputCap => {
            host.journal.notice("output_cap", t!("runtime.output_cap", name = name))?;
            Ok(Outcome::Capped)
        }
        Ending::RequestCap => {
            host.journal.notice("capped", t!("runtime.request_cap", name = name))?;
            Ok(Outcome::Capped)
        }
        Ending::Refused => {
            host.journal.notice("model_refused", t!("reply.refused"))?;
            Err(Failure::new(FailureKind::Runtime, t!("runtime.refused", name = name)))
        }
    }
}

/// What the user and elpis have said from this entry on.
fn unsent(host: &Host, first: EntryId) -> String {
    let set = host.journal.set();
    let said = set.items.iter().filter(|item| {
        item.id >= first && !item.is_checkpoint && matches!(item.message, Message::User { .. })
    });
    said.map(|item| item.text()).collect::<Vec<_>>().join("\n\n")
}

/// The thread in the log, unless a rewind or a fork has left it knowing of other turns.
fn own_thread(host: &Host) -> Result<Option<(String, EntryId)>> {
    let (session, set) = (host.journal.session(), host.journal.set());
    let latest = host.journal.store.of_types(&session, &["runtime"])?.pop().map(|record| record.id);
    let is_own = |(thread, id): &(Thread, EntryId)| {
        thread.session == session.id && Some(*id) == latest && set.runtime == host.runtime()
    };
    Ok(set.thread.clone().filter(is_own).map(|(thread, id)| (thread.id, id)))
}

/// An agent with a thread open, what it has to be told first, and the first entry that this leaves out.
async fn connect(host: &Host) -> Result<(ExternalAgent, String, EntryId)> {
    let (known, settings) = (own_thread(host)?, host.settings.borrow().clone());
    let is_current =
        |agent: &ExternalAgent| agent.runtime == host.runtime() && !agent.inbox.is_closed();
    if let (Some(agent), Some((thread, id))) = (host.agent.take().filter(is_current), &known)
        && agent.thread.as_ref() == Some(thread)
    {
        return Ok((agent, String::new(), *id));
    }
    let mut agent = ExternalAgent::spawn(host.runtime(), &settings).await?;
    let own = std::env::current_exe().unwrap_or_else(|_| "elpis".into()).display().to_string();
    let mut server = vec![
        own,
        "mcp".to_owned(),
        "serve".to_owned(),
        "-C".to_owned(),
        settings.workspace.display().to_string(),
    ];
    let restricting =
        settings.rules.iter().filter(|rule| rule.effect != crate::protocol::Effect::Allow);
    server.extend(restricting.map(|rule| format!("--{}={}", rule.effect.word(), rule.text)));
    server.extend(settings.files.iter().map(|file| format!("--env-file={}", file.display())));
    let place = Place { settings: &settings, server };
    let open = async {
        agent.adapter.initialize(&agent.link).await?;
        if let Some((thread, id)) = &known {
            match agent.adapter.open(&agent.link, &place, Some(thread)).await {
                Ok(thread) => return Ok((thread, String::new(), *id)),
                Err(_) => host
                    .desk
                    .tell("thread_gone", t!("runtime.thread_gone", name = host.runtime().word())),
            }
        }
        let thread = agent.adapter.open(&agent.link, &place, None).await?;
        let (handover, first) = checkpoint::handover(&host.journal.set());
        let files = instructions::find(&settings.home, &settings.workspace).0;
        let files = system::instructions(
            files.iter().map(|file| (host.toolbox.workspace.show(&file.path), file.text.as_str())),
        );
        let opening: String = [files.trim(), &handover]
            .iter()
            .filter(|part| !part.is_empty())
            .map(|part| format!("{part}\n\n"))
            .collect();
        Ok((thread, settings.secrets.hide(&opening).into_owned(), first))
    };
    match tokio::time::timeout(STARTING, open)
        .await
        .unwrap_or_else(|_| Err(rpc::Error::new(rpc::Error::FAILED, t!("provider.silent"))))
    {
        Ok((thread, opening, first)) => {
            agent.thread = Some(thread);
            Ok((agent, opening, first))
        }
        Err(error) => Err(agent.explain(error).await),
    }
}

/// One prompt to its end. The outer error is ours, and the inner one the agent's.
async fn converse(
    host: &Host,
    agent: &mut ExternalAgent,
    text: String,
    mirror: &mut Mirror<'_>,
) -> Result<Result<Ending, rpc::Error>> {
    agent.discard_inbox();
    let mut answer = agent.adapter.prompt(&agent.link, text).fuse();
    let (cancel, mut deadline) = (host.desk.cancel(), None);
    let gone = || vec![Update::Ended(Err(rpc::Error::new(rpc::Error::CLOSED, "")))];
    loop {
        let updates = tokio::select! {
            biased;
            () = cancel.cancelled(), if deadline.is_none() => {
                agent.adapter.interrupt(&agent.link);
                deadline = Some(Instant::now() + STOPPING);
                continue;
            }
            () = tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => gone(),
            // Before the answer, which must come after all that was said before it.
            message = agent.inbox.recv() => match message {
                None => (&mut answer).now_or_never().unwrap_or_default().into_iter().chain(gone()).collect(),
                Some(message) => agent.translate(&message, &host.toolbox.workspace.root),
            },
            updates = &mut answer, if !answer.is_terminated() => updates,
            // A child of its own may keep its output open.
            _ = agent.child.report() => gone(),
        };
        for update in updates {
            if let Some(ended) = follow(host, &agent.link, update, mirror).await? {
                return Ok(ended);
            }
        }
    }
}

async fn follow(
    host: &Host,
    link: &rpc::Link,
    update: Update,
    mirror: &mut Mirror<'_>,
) -> Result<Option<Result<Ending, rpc::Error>>> {
    match update {
        Update::Text(piece) => mirror.text(&piece),
        Update::Said(whole) => mirror.said(&whole),
        Update::Reasoning(piece) => mirror.draft.add(Delta::Reasoning(&piece)),
        Update::Began(call) => mirror.began(call),
        Update::Done { call, ok, output, exit } => {
            mirror.done(call, ToolResult { ok, exit, ..ToolResult::ok(output) }).await?
        }
        Update::Declined { request, answer } => link.respond(request, answer),
        Update::Plan(plan) => _ = host.journal.append(Entry::Plan(plan))?,
        Update::Usage(usage) => mirror.count(usage),
        Update::Window(window) => host.hosted_window.set(Some(window)),
        Update::Ended(ended) => return Ok(Some(ended)),
        Update::Asks { request, call, answers } => {
            mirror.began(call.clone());
            let refusal = permission::decide(host, &call).await;
            link.respond(
                request,
                if refusal.is_none() {
                    answers.allow
                } else if host.desk.cancel().is_cancelled() {
                    answers.call_off
                } else {
                    answers.refuse
                },
            );
            if let Some(refusal) = refusal {
                if refusal.reason().is_some() {
                    host.journal.append(Entry::Note {
                        text: format!("{}. {}", call.call().target(), refusal.output),
                    })?;
                }
                mirror.refuse(&call, refusal);
            }
        }
    }
    Ok(None)
}
