//! Our own agent loop: ask the model, run its calls, and again until it has none.

mod calls;

use super::Host;
use super::draft::Draft;
use crate::context::system;
use crate::i18n::t;
use crate::protocol::{Entry, Outcome, Question, Reply, Result, Setup, Stop};
use crate::provider::new_call_id;
use crate::tools::specs;
use crate::workspace::instructions;

const STEPS_BEFORE_ASKING: u64 = 200;

pub async fn turn(host: &Host) -> Result<Outcome> {
    host.chat()?;
    refresh_setup(host)?;
    for step in 1.. {
        host.send_status();
        let Some(reply) = ask_model(host).await? else { return Ok(Outcome::Interrupted) };
        host.journal.append(Entry::Assistant(reply.clone()))?;
        calls::run(host, &reply).await?;
        if host.desk.cancel().is_cancelled() {
            return Ok(Outcome::Interrupted);
        }
        let steering = host.desk.steering.take();
        if reply.calls.is_empty() && steering.is_empty() {
            explain_ending(host, &reply)?;
            break;
        }
        for input in steering {
            host.hear(input, true).await?;
        }
        if !may_go_on(host, step).await {
            host.journal.notice("capped", t!("cap.steps", steps = step))?;
            return Ok(Outcome::Capped);
        }
    }
    Ok(Outcome::Finished)
}

/// Logs the system prompt and the tools, if they differ from the last request's.
fn refresh_setup(host: &Host) -> Result<()> {
    let settings = host.settings.borrow();
    let (files, notices) = instructions::find(&settings.home, &settings.workspace);
    notices.into_iter().for_each(|notice| host.say_once(notice));
    let files =
        files.iter().map(|file| (host.toolbox.workspace.show(&file.path), file.text.as_str()));
    let system = system::prompt(settings.system_prompt.as_deref(), &settings.workspace, files);
    let setup =
        Setup { system: settings.secrets.hide(&system).into_owned(), tools: specs::offered() };
    if host.journal.set().setup != setup {
        host.journal.append(Entry::Setup(setup))?;
    }
    Ok(())
}

/// `None` if the user interrupted. Whatever had been streamed by then is kept.
async fn ask_model(host: &Host) -> Result<Option<Reply>> {
    let client = host.chat()?;
    let body = client.body(&host.journal.set().request());
    let (draft, cancel) = (Draft::new(&host.journal), host.desk.cancel());
    let mut on_delta = |delta: crate::provider::Delta| draft.add(delta);
    let ended = tokio::select! {
        biased;
        () = cancel.cancelled() => Ok(None),
        failure = draft.keep_saving() => Err(failure),
        reply = client.complete(body, &mut on_delta) => match reply {
            Ok(reply) => return Ok(Some(with_unique_ids(host, reply))),
            Err(fault) => Err(fault.explain(&client.model)),
        },
    };
    if let Some(partial) = draft.take() {
        host.journal
            .append(Entry::Assistant(Reply { model: client.model.name.clone(), ..partial }))?;
    }
    ended
}

/// Some servers number their calls from zero in every reply, and others refuse such a history.
fn with_unique_ids(host: &Host, mut reply: Reply) -> Reply {
    for at in 0..reply.calls.len() {
        let id = &reply.calls[at].id;
        if reply.calls[..at].iter().any(|earlier| earlier.id == *id)
            || host.journal.set().has_call(id)
        {
            reply.calls[at].id = new_call_id();
        }
    }
    reply
}

fn explain_ending(host: &Host, reply: &Reply) -> Result<()> {
    match reply.stop {
        Stop::Length => host.journal.notice("output_cap", t!("reply.cut")),
        Stop::Refusal => host.journal.notice("model_refused", t!("reply.refused")),
        _ if reply.text.trim().is_empty() => host.journal.notice("empty_answer", t!("reply.empty")),
        _ => Ok(()),
    }
}

async fn may_go_on(host: &Host, steps: u64) -> bool {
    let cap = host.settings.borrow().max_steps;
    if let Some(cap) = cap {
        return steps < cap;
    }
    let question = Question::new(t!("cap.ask", steps = steps))
        .choice('y', t!("choice.go_on"))
        .choice('n', t!("choice.stop"));
    !steps.is_multiple_of(STEPS_BEFORE_ASKING) || host.desk.ask(question).await.key == Some('y')
}
