//! Our own agent loop: ask the model, run its calls, and again until it has none.

mod ask;
mod calls;
mod caps;
mod setup;
mod window;

pub use caps::Caps;
pub use window::compact;

use super::Host;
use crate::protocol::{Entry, Outcome, Reply, Result, Stop};
use crate::text::t;

pub async fn turn(host: &Host) -> Result<Outcome> {
    let (mut caps, mut prepared_for) = (Caps::default(), None);
    setup::gather_tools(host).await?;
    loop {
        let Some(reply) = ask::next_reply(host, &mut prepared_for, &mut caps).await? else {
            return Ok(Outcome::Interrupted);
        };
        caps.count_step();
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

fn explain_ending(host: &Host, reply: &Reply) -> Result<()> {
    match reply.stop {
        Stop::Length => host.journal.notice("output_cap", t!("reply.cut")),
        Stop::Refusal => host.journal.notice("model_refused", t!("reply.refused")),
        _ if reply.text.trim().is_empty() => host.journal.notice("empty_answer", t!("reply.empty")),
        _ => Ok(()),
    }
}
