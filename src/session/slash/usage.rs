//! Where the tokens went: `/status`, and the picture at the top of `/context`.

use crate::agent::Agent;
use crate::context::meter::Spent;
use crate::context::{Item, WorkingSet};
use crate::protocol::{Cause, Form, Message, Result};
use crate::session::state::Session;
use crate::text::{self, t};

/// The width of a bar, in cells.
const BAR: u64 = 24;

pub async fn status(session: &Session, _: &str) -> Result<()> {
    let agent = session.agent();
    let set = agent.journal.working_set();
    let name = agent.journal.session().name;
    let mut lines = vec![t!(
        "status.session",
        name = if name.is_empty() { "–" } else { &name },
        workspace = session.services.workspace.root.display(),
        tokens = text::count(set.tokens()),
        window = text::count(agent.window()),
    )];
    for (model, spent) in &set.meter.by_model {
        lines.push(spent_by(model, spent));
    }
    lines.push(t!("status.tools", time = text::duration(set.meter.command_millis)));
    session.ui.notify("status", lines.join("\n"));
    Ok(())
}

fn spent_by(model: &str, spent: &Spent) -> String {
    t!(
        "status.model",
        model = model,
        requests = spent.requests,
        input = text::count(spent.usage.input),
        cached = text::count(spent.usage.cached),
        output = text::count(spent.usage.output),
        cost = spent.cost.map_or_else(|| t!("status.no_price"), |cost| format!("${cost:.4}")),
        time = text::duration(spent.millis),
    )
}

/// What the next request is made of, what pruning has saved, and why the cache was missed.
pub fn picture(agent: &Agent) -> String {
    let set = agent.journal.working_set();
    let mut lines = bars(&set);
    for server in agent.services.hub.servers().iter().filter(|server| server.tokens() > 0) {
        let is_sent = server.tools.borrow().iter().any(|tool| set.setup.tools.contains(&tool.spec));
        let key = if is_sent { "context.server" } else { "context.server_on_demand" };
        lines.push(t!(key, server = server.config.name, tokens = text::count(server.tokens())));
    }
    if set.meter.saved > 0
        && let Some(client) = agent.controls.models().known_chat()
    {
        let tariff = client.tariff();
        let saving = set.meter.saving(tariff);
        let percent = format!("{:.0}", 100.0 * saving / set.meter.unpruned_bill(tariff).max(1.0));
        let tokens = text::count(set.meter.saved);
        let mut line = t!("context.saved", tokens = tokens, percent = percent);
        if let Some(price) = client.price(0) {
            line += &format!(" ({})", text::dollars(saving * price.input / 1e6));
        }
        lines.push(line);
    }

    let mut misses = Vec::new();
    for step in set.meter.steps.iter().rev() {
        if let Some(cause) = step.miss {
            misses.push(format!("#{} {}", step.id, explain_miss(cause)));
        }
    }
    if !misses.is_empty() {
        lines.push(t!("context.misses", misses = text::listed(&misses)));
    }
    lines.join("\n")
}

/// One bar for each kind of content.
fn bars(set: &WorkingSet) -> Vec<String> {
    let mut sizes = vec![
        (t!("kind.system"), text::tokens(&set.setup.system)),
        (t!("kind.tools"), text::tokens(&serde_json::json!(set.setup.tools).to_string())),
    ];
    for item in &set.items {
        let kind = kind_of(item);
        match sizes.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, size)) => *size += item.tokens,
            None => sizes.push((kind, item.tokens)),
        }
    }
    let total = sizes.iter().map(|(_, size)| size).sum::<u64>().max(1);
    let mut bars = Vec::new();
    for (kind, size) in sizes {
        let filled = (size * BAR).div_ceil(total) as usize;
        let bar = "█".repeat(filled) + &"░".repeat(BAR as usize - filled);
        bars.push(format!("{bar} {:>5}  {kind}", text::count(set.meter.corrected(size))));
    }
    bars
}

fn kind_of(item: &Item) -> String {
    match item.message {
        _ if item.is_checkpoint => t!("kind.checkpoint"),
        _ if item.is_folded => t!("kind.receipts"),
        Message::User { .. } => t!("kind.user"),
        Message::Assistant { .. } => t!("kind.assistant"),
        Message::Tool { .. } if item.form == Form::Whole => t!("kind.results"),
        Message::Tool { .. } => t!("kind.receipts"),
    }
}

fn explain_miss(cause: Cause) -> String {
    match cause {
        Cause::Setup => t!("miss.setup"),
        Cause::Prune => t!("miss.prune"),
        Cause::Checkpoint => t!("miss.checkpoint"),
        Cause::Model => t!("miss.model"),
        Cause::Idle => t!("miss.idle"),
        Cause::Provider => t!("miss.provider"),
    }
}
