//! Running the calls of one step. Each gets exactly one result, in the order of the calls.

use futures_util::StreamExt;
use futures_util::stream;

use crate::protocol::{Call, Entry, NotRun, Reply, Result, Stop, ToolResult};
use crate::runtime::{Host, gate};
use crate::tools::{Kind, Plan, Staged, specs};

const READS_AT_ONCE: usize = 8;

pub async fn run(host: &Host, reply: &Reply, caps: &mut super::Caps) -> Result<()> {
    let kind = |call: &Call| specs::kind(&call.name);
    // Neighbouring reads run side by side, and neighbouring edits share a dialog.
    let calls: Vec<Call> = reply.calls.iter().map(crate::tools::external::unwrapped).collect();
    for calls in
        calls.chunk_by(|a, b| kind(a) == kind(b) && matches!(kind(a), Kind::Read | Kind::Write))
    {
        host.toolbox.watch.warm_up(&host.journal);
        host.toolbox.wait_for_tool(&calls[0].name).await;
        let mut staged = Staged::default();
        let mut plans: Vec<Plan> = calls
            .iter()
            .map(|call| {
                held_back(host, reply)
                    .map_or_else(|| host.toolbox.prepare(call, &mut staged), Plan::answer)
            })
            .collect();
        gate::pass(host, calls, &mut plans).await;
        let at_once = if kind(&calls[0]) == Kind::Read { READS_AT_ONCE } else { 1 };
        let mut outputs = stream::iter(calls.iter().zip(plans))
            .map(|(call, plan)| host.toolbox.run(call, plan))
            .buffered(at_once)
            .zip(stream::iter(calls));
        while let Some((output, call)) = outputs.next().await {
            let output = output?;
            caps.count_result(call, &output.result);
            host.journal.append_with(Entry::ToolResult(output.result), &output.blobs)?;
        }
    }
    Ok(())
}

fn held_back(host: &Host, reply: &Reply) -> Option<ToolResult> {
    if host.desk.cancel().is_cancelled() {
        return Some(ToolResult::not_run(NotRun::Interrupted, "Not run: the user interrupted."));
    }
    (reply.stop != Stop::End).then(|| {
        ToolResult::error(
            "Not run: your reply was cut off before it ended. Send fewer or smaller calls.",
        )
    })
}
