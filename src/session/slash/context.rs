//! `/context`, `/compact` and `/status`.

use crate::context::meter::Spent;
use crate::context::{Item, prompt_text, prune, result_text};
use crate::protocol::{
    Cause, Detail, Entry, EntryId, Form, Message, Prune, PruneReason, Question, Replacement,
    Result, Row,
};
use crate::runtime::{self, Host};
use crate::session::actor::Session;
use crate::text::{self, t};

const BAR: u64 = 24;

pub async fn compact(session: &Session, focus: &str) -> Result<()> {
    if !runtime::compact(&session.host(), focus).await? {
        session.desk.tell("nothing_to_compact", t!("context.nothing"));
    }
    Ok(())
}

pub async fn show(session: &Session, _: &str) -> Result<()> {
    let (host, mut answer) = (session.host(), crate::protocol::Answer::default());
    loop {
        let (ids, rows): (Vec<EntryId>, Vec<Row>) = rows(&host).into_iter().unzip();
        let question = Question::expected(t!(
            "context.title",
            tokens = text::count(host.journal.set().tokens()),
            window = text::count(host.window())
        ))
        .detail(Detail::Chart(host.journal.set().meter.steps.clone()))
        .detail(Detail::Text(picture(&host)))
        .rows(rows)
        .after(&answer)
        .choice('p', t!("context.pin"))
        .choice('d', t!("context.drop"))
        .choice('r', t!("context.restore"))
        .choice('n', t!("context.request"));
        answer = host.desk.ask(question).await;
        let entry = match (answer.key, answer.pick(&ids)) {
            (None, _) => return Ok(()),
            (Some('n'), _) => {
                let request: serde_json::Value =
                    serde_json::from_str(&host.next_request().await?).unwrap_or_default();
                host.desk
                    .ask(
                        Question::expected(t!("context.request"))
                            .detail(Detail::Text(format!("{request:#}"))),
                    )
                    .await;
                None
            }
            (Some(key), Some(id)) => change(&host, key, *id)?,
            _ => None,
        };
        entry.map(|entry| host.journal.append(entry)).transpose()?;
    }
}

fn change(host: &Host, key: char, id: EntryId) -> Result<Option<Entry>> {
    let set = host.journal.set();
    let Some(at) = set.items.iter().position(|item| item.id == id) else {
        return Ok((key == 'p').then_some(Entry::Pin { entry: id, pinned: false }));
    };
    let item = &set.items[at];
    let (text, arguments) = match (
        key,
        host.journal.store.record(&host.journal.session(), id)?.map(|record| record.entry),
    ) {
        _ if item.is_checkpoint => return Ok(None),
        ('p', _) => return Ok(Some(Entry::Pin { entry: id, pinned: !item.pinned })),
        ('d', _) => {
            return Ok(Some(prune::drop_item(&set, at))
                .filter(|prune| prune.freed > 0)
                .map(Entry::Prune));
        }
        _ if item.form == Form::Whole => return Ok(None),
        (_, Some(Entry::User(prompt))) => (prompt_text(&prompt), Vec::new()),
        (_, Some(Entry::ToolResult(result))) => (result_text(id, &result), Vec::new()),
        (_, Some(Entry::Assistant(reply))) => {
            (reply.text, reply.calls.into_iter().map(|call| call.arguments).collect())
        }
        _ => return Ok(None),
    };
    drop(set);
    // Or the next prune would take it away again.
    host.journal.append(Entry::Pin { entry: id, pinned: true })?;
    Ok(Some(Entry::Prune(Prune {
        reason: PruneReason::User,
        replacements: vec![Replacement { id, form: Form::Whole, text, arguments }],
        freed: 0,
    })))
}

fn kind(item: &Item) -> &'static str {
    match item.message {
        _ if item.is_checkpoint => "kind.checkpoint",
        Message::User { .. } => "kind.user",
        Message::Assistant { .. } => "kind.assistant",
        Message::Tool { .. } if item.form == Form::Whole => "kind.results",
        Message::Tool { .. } => "kind.receipts",
    }
}

/// Latest first.
fn rows(host: &Host) -> Vec<(EntryId, Row)> {
    let set = host.journal.set();
    let row = |id: EntryId, label: &str, tokens: u64, state: String| {
        (
            id,
            Row::new(
                format!("#{id} {}", text::clip(label, 44)),
                format!("{:>5}  {state}", text::count(set.meter.corrected(tokens))),
            ),
        )
    };
    let items = set.items.iter().rev().map(|item| {
        let state = match item.form {
            _ if item.pinned => t!("form.pinned"),
            Form::Whole => t!("form.whole"),
            Form::Excerpt => t!("form.excerpt"),
            Form::Receipt => t!("form.receipt"),
        };
        row(
            item.id,
            &if item.is_checkpoint { t!(kind(item)) } else { item.label.clone() },
            item.tokens,
            state,
        )
    });
    items
        .chain(
            set.ledger
                .pins
                .iter()
                .map(|(id, (label, text))| row(*id, label, text::tokens(text), t!("form.pinned"))),
        )
        .collect()
}

fn picture(host: &Host) -> String {
    let set = host.journal.set();
    let mut sizes = vec![
        ("kind.system", text::tokens(&set.setup.system)),
        ("kind.tools", text::tokens(&serde_json::json!(set.setup.tools).to_string())),
    ];
    for item in &set.items {
        match sizes.iter_mut().find(|(key, _)| *key == kind(item)) {
            Some((_, size)) => *size += item.tokens,
            None => sizes.push((kind(item), item.tokens)),
        }
    }
    let total = sizes.iter().map(|(_, size)| size).sum::<u64>().max(1);
    let bar = |(key, size): &(&str, u64)| {
        let filled = (size * BAR).div_ceil(total) as usize;
        format!(
            "{}{} {:>5}  {}",
            "█".repeat(filled),
            "░".repeat(BAR as usize - filled),
            text::count(set.meter.corrected(*size)),
            t!(key)
        )
    };
    let price = host.settings.borrow().chat.as_ref().and_then(|model| model.price);
    let money =
        price.map(|price| format!(" (${:.2})", set.meter.money_saved(price))).unwrap_or_default();
    let cause = |cause: Cause| t!(&format!("miss.{}", format!("{cause:?}").to_lowercase()));
    let misses: Vec<String> = set
        .meter
        .steps
        .iter()
        .rev()
        .filter_map(|step| Some(format!("#{} {}", step.id, cause(step.miss?))))
        .collect();
    let server_cost = |server: &std::rc::Rc<crate::mcp::Server>| {
        let is_sent = server.tools.borrow().iter().any(|tool| set.setup.tools.contains(&tool.spec));
        t!(
            if is_sent { "context.server" } else { "context.server_on_demand" },
            server = server.config.name,
            tokens = text::count(server.tokens())
        )
    };
    let servers: Vec<String> = host
        .toolbox
        .hub
        .servers
        .iter()
        .filter(|server| server.tokens() > 0)
        .map(server_cost)
        .collect();
    let notes = [
        (!servers.is_empty()).then(|| servers.join("\n")),
        Some(t!("context.saved", tokens = text::count(set.meter.saved) + &money)),
        (!misses.is_empty()).then(|| t!("context.misses", misses = text::some_of(&misses))),
    ];
    sizes.iter().map(bar).chain(notes.into_iter().flatten()).collect::<Vec<_>>().join("\n")
}

pub async fn status(session: &Session, _: &str) -> Result<()> {
    let host = session.host();
    let (set, info) = (host.journal.set(), host.journal.session());
    let line = |(model, Spent { requests, usage, cost, millis }): (&String, &Spent)| {
        let [input, cached, output] = [usage.input, usage.cached, usage.output].map(text::count);
        let cost = cost.map_or_else(|| t!("status.no_price"), |cost| format!("${cost:.4}"));
        t!(
            "status.model",
            model = model,
            requests = requests,
            input = input,
            cached = cached,
            output = output,
            cost = cost,
            time = text::duration(*millis)
        )
    };
    let head = t!(
        "status.session",
        name = if info.name.is_empty() { "–" } else { &info.name },
        workspace = host.toolbox.workspace.root.display(),
        tokens = text::count(set.tokens()),
        window = text::count(host.window())
    );
    let tools = t!("status.tools", time = text::duration(set.meter.command_millis));
    host.desk.tell(
        "status",
        [head]
            .into_iter()
            .chain(set.meter.by_model.iter().map(line))
            .chain([tools])
            .collect::<Vec<_>>()
            .join("\n"),
    );
    Ok(())
}
