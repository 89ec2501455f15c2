//! Our own agent loop: ask the model, run its calls, and again until it has none.

mod calls;
mod caps;

mod window;

pub use caps::Caps;
pub use window::compact;

use super::Host;
use super::draft::Draft;
use crate::context::system;
use crate::i18n::t;
use crate::protocol::{Entry, Outcome, Reply, Result, Setup, Stop, Usage};
use crate::provider::new_call_id;
use crate::tools::specs;
use crate::workspace::instructions;

pub async fn turn(host: &Host) -> Result<Outcome> {
    host.chat()?;
    refresh_setup(host)?;
    let mut caps = Caps::default();
    loop {
        if host.journal.set().mode != host.toolbox.policy.borrow().mode {
            refresh_setup(host)?;
        }
        let Some(mut reply) = ask_within_window(host).await? else {
            return Ok(Outcome::Interrupted);
        };
        // A server that reports no usage must not get round the caps.
        let written = reply
            .calls
            .iter()
            .map(|call| &call.arguments)
            .chain([&reply.text, &reply.reasoning])
            .map(|text| crate::protocol::text::tokens(text))
            .sum();
        let usage = reply.usage.filter(|usage| usage.input > 0).unwrap_or(Usage {
            input: host.journal.set().tokens(),
            output: written,
            ..Usage::default()
        });
        reply.cost = reply.cost.or(host.chat()?.model.price.map(|price| price.of(usage)));
        caps.count_step(&reply, usage.input + usage.output);
        host.journal.append(Entry::Assistant(reply.clone()))?;
        calls::run(host, &reply, &mut caps).await?;
        if host.desk.cancel().is_cancelled() {
            return Ok(Outcome::Interrupted);
        }
        let steering = host.desk.steering.take();
        if reply.calls.is_empty() && steering.is_empty() {
            explain_ending(host, &reply)?;
            return Ok(Outcome::Finished);
        }
        for input in steering {
            host.hear(input, true).await?;
        }
        if let Some(reason) = caps.reached(host).await {
            host.journal.notice("capped", reason)?;
            return Ok(Outcome::Capped);
        }
    }
}

/// Logs the system prompt and the tools, if they differ from the last request's.
fn refresh_setup(host: &Host) -> Result<()> {
    let settings = host.settings.borrow();
    let (files, notices) = instructions::find(&settings.home, &settings.workspace);
    notices.into_iter().for_each(|notice| host.say_once(notice));
    let files =
        files.iter().map(|file| (host.toolbox.workspace.show(&file.path), file.text.as_str()));
    let files: Vec<_> = files.collect();
    let setup_for = |mode| {
        let system = system::prompt(
            settings.system_prompt.as_deref(),
            mode,
            &settings.workspace,
            files.iter().cloned(),
        );
        Setup {
            system: settings.secrets.hide(&system).into_owned(),
            tools: specs::offered(mode),
            mode,
        }
    };
    let (mode, present) = (host.toolbox.policy.borrow().mode, host.journal.set().setup.clone());
    // A narrower mode needs no other tools, so the cached head of the request can stay.
    if !present.mode.covers(mode) || present != setup_for(present.mode) {
        host.journal.append(Entry::Setup(setup_for(mode)))?;
    }
    if host.journal.set().mode != mode {
        host.journal.append(Entry::Mode { mode })?;
    }
    Ok(())
}

/// An overflow shows that the window is smaller than we thought.
async fn ask_within_window(host: &Host) -> Result<Option<Reply>> {
    const OVERFLOWS: u32 = 3;
    for _ in 1..OVERFLOWS {
        match ask_model(host).await {
            Err(failure) if failure.code == "overflow" => {}
            answered => return answered,
        }
    }
    ask_model(host).await
}

/// `None` if the user interrupted. Whatever had been streamed by then is kept.
async fn ask_model(host: &Host) -> Result<Option<Reply>> {
    window::make_room(host).await?;
    host.send_status();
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
            Err(fault) => {
                if fault.kind == crate::provider::Kind::Overflow {
                    let sent = host.journal.set().tokens();
                    host.toolbox.window.set(fault.window().filter(|window| *window < sent).unwrap_or(sent).min(host.window()).max(1000));
                }
                Err(fault.explain(&client.model))
            }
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
