//! Keeping the next request inside the window.

use super::Caps;
use crate::context::checkpoint::{self, TooLarge};
use crate::context::{self, Fit, Fitting};
use crate::protocol::{Entry, Failure, FailureKind, Pruning, Reply, Result};
use crate::runtime::Host;
use crate::text::{self, t};

/// After this long, no provider still has the prefix cached.
const CACHE_MILLIS: i64 = 60 * 60_000;

fn room(host: &Host) -> u64 {
    context::room(
        host.window(),
        host.settings.borrow().chat.as_ref().and_then(|model| model.max_output),
    )
}

pub async fn make_room(host: &Host, caps: &mut Caps) -> Result<()> {
    let expired =
        host.journal.set().meter.last_time.is_some_and(|last| text::now() - last > CACHE_MILLIS);
    let mut fitting = Fitting::new(
        room(host),
        host.settings.borrow().pruning == Pruning::Auto,
        expired,
        host.settings.borrow().tail_messages,
    );
    while !host.desk.cancel().is_cancelled() {
        let next = fitting.next(&host.journal.set()).map_err(|sizes| too_large(host, &sizes))?;
        match next {
            Some(Fit::Prune(prune)) => host.journal.append(Entry::Prune(prune)).map(drop)?,
            Some(Fit::Checkpoint(draft)) => write_checkpoint(host, draft, "", caps).await?,
            None => break,
        }
    }
    Ok(())
}

/// Returns whether there was anything to compact.
pub async fn compact(host: &Host, focus: &str) -> Result<bool> {
    let draft =
        checkpoint::draft(&host.journal.set(), room(host), host.settings.borrow().tail_messages)
            .map_err(|sizes| too_large(host, &sizes))?;
    let Some(draft) = draft else { return Ok(false) };
    write_checkpoint(host, draft, focus, &mut Caps::default()).await.map(|()| true)
}

async fn write_checkpoint(
    host: &Host,
    draft: checkpoint::Draft,
    focus: &str,
    caps: &mut Caps,
) -> Result<()> {
    let transcript = draft.transcript(&host.journal.set(), focus);
    let Some(reply) = host.desk.cancel().run_until_cancelled(narrate(host, transcript)).await
    else {
        return Ok(());
    };
    if let Some(reply @ Reply { usage: Some(usage), .. }) = &reply {
        caps.spend(reply, usage.input.saturating_add(usage.output));
    }
    let (mut checkpoint, omitted) =
        draft.finish(&host.journal.set(), reply.as_ref().map_or("", |reply| &reply.text));
    checkpoint.written_by = reply.map(|Reply { model, usage, millis, cost, .. }| Reply {
        model,
        usage,
        millis,
        cost,
        ..Reply::default()
    });
    host.journal.append(Entry::Checkpoint(Box::new(checkpoint)))?;
    if !omitted.is_empty() {
        host.journal.notice(
            "checkpoint_omits",
            t!(
                "context.omitted",
                entries = text::some_of(omitted.iter().map(|id| format!("#{id}")))
            ),
        )?;
    }
    Ok(())
}

/// The checkpoint stands without it, so a failure is no error.
async fn narrate(host: &Host, transcript: String) -> Option<Reply> {
    host.models().await.ok()?.tool.ask(checkpoint::NARRATOR, transcript).await.ok()
}

fn too_large(host: &Host, TooLarge { system, tools, words }: &TooLarge) -> Failure {
    let [window, system, tools, words] = [host.window(), *system, *tools, *words].map(text::count);
    Failure::new(
        FailureKind::DoesNotFit,
        t!("context.too_large", window = window, system = system, tools = tools, words = words),
    )
}
