//! Our own agent loop: ask the model, run its calls, and again until it has none.

mod ask;
mod calls;
mod caps;

mod window;

pub use caps::Caps;
pub use window::compact;

use super::Host;

use crate::context::system;
use crate::i18n::t;
use crate::protocol::{Entry, Outcome, Reply, Result, Setup, Stop};
use crate::tools::specs;
use crate::workspace::instructions;

pub async fn turn(host: &Host) -> Result<Outcome> {
    let mut caps = Caps::default();
    host.setup_is_due.set(true);
    loop {
        let Some((reply, tokens)) = ask::next_reply(host).await? else {
            return Ok(Outcome::Interrupted);
        };
        caps.count_step(&reply, tokens);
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

/// Logs the system prompt and the tools, if they differ from the last request's. Within a turn,
/// only a new mode or window changes them.
fn refresh_setup(host: &Host, window_changed: bool) -> Result<()> {
    let same_mode = host.journal.set().mode == host.toolbox.policy.borrow().mode;
    if !host.setup_is_due.take() && same_mode && !window_changed {
        return Ok(());
    }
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
            tools: specs::offered(mode, host.window()),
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

fn explain_ending(host: &Host, reply: &Reply) -> Result<()> {
    match reply.stop {
        Stop::Length => host.journal.notice("output_cap", t!("reply.cut")),
        Stop::Refusal => host.journal.notice("model_refused", t!("reply.refused")),
        _ if reply.text.trim().is_empty() => host.journal.notice("empty_answer", t!("reply.empty")),
        _ => Ok(()),
    }
}
