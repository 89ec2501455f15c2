//! `/context` and `/compact`.

use super::usage;
use crate::agent::{self, Agent, Turn};
use crate::context::{WorkingSet, prompt_text, prune, result_text};
use crate::journal::Log;
use crate::protocol::{
    Choice, Detail, Entry, EntryId, Form, Prune, PruneReason, Question, QuestionKind, Replacement,
    Result, Role, Row,
};
use crate::session::state::Session;
use crate::text::{self, t};
use crate::ui::Dialog;

pub async fn compact(session: &Session, focus: &str) -> Result<()> {
    let agent = session.agent();
    let turn = Turn::new(&agent, session.ui.cancel_token(), session);
    if !agent::compact(&turn, focus).await? {
        session.ui.notify("nothing_to_compact", t!("context.nothing"));
    }
    Ok(())
}

enum Action {
    /// Changes the highlighted entry.
    Change(fn(&Log, EntryId) -> Result<()>),
    ShowRequest,
}

/// One row of the list, and the entry that it stands for.
struct Listed {
    id: EntryId,
    row: Row,
}

pub async fn show(session: &Session, _: &str) -> Result<()> {
    let agent = session.agent();
    let mut highlighted = 0;
    loop {
        let listed = list(&agent.journal.working_set());
        let dialog = panel(&agent, &listed, highlighted, session.is_in_turn());
        let Some(chosen) = session.ui.ask(dialog).await else { return Ok(()) };
        highlighted = chosen.row();
        match chosen.choice {
            Action::Change(_) if session.is_in_turn() => {}
            Action::Change(change) => {
                if let Some(&Listed { id, .. }) = chosen.pick(&listed) {
                    agent.journal.write(move |log| change(log, id)).await?;
                }
            }
            Action::ShowRequest => {
                let request: serde_json::Value =
                    serde_json::from_str(&agent.next_request().await?).unwrap_or_default();
                let indented = Detail::Text(format!("{request:#}"));
                session.ui.show(Question::expected(t!("context.request")).detail(indented)).await;
            }
        }
    }
}

/// During a turn it only shows, since the step in flight builds on the context as it is.
fn panel(agent: &Agent, listed: &[Listed], highlighted: usize, in_turn: bool) -> Dialog<Action> {
    let set = agent.journal.working_set();
    let tokens = text::count(set.tokens());
    let title = t!("context.title", tokens = tokens, window = text::count(agent.window()));
    let question = Question::expected(title)
        .detail(Detail::Chart(set.meter.steps.clone()))
        .detail(Detail::Text(usage::picture(agent)))
        .rows(listed.iter().map(|listed| listed.row.clone()))
        .highlighting(highlighted);
    let mut dialog = Dialog::new(QuestionKind::Panel, question);
    if in_turn {
        dialog.question.details.push(Detail::Text(t!("context.in_turn")));
        return dialog;
    }
    dialog.offer(Action::Change(toggle_pin), Choice::new('p', Role::Other, t!("context.pin")));
    dialog.offer(Action::Change(drop_item), Choice::new('d', Role::Other, t!("context.drop")));
    dialog.offer(Action::Change(restore), Choice::new('r', Role::Other, t!("context.restore")));
    dialog.offer(Action::ShowRequest, Choice::new('n', Role::Other, t!("context.request")));
    dialog
}

/// The latest first, and then what is pinned from before the last checkpoint.
fn list(set: &WorkingSet) -> Vec<Listed> {
    let mut listed = Vec::new();
    let mut add = |id: EntryId, label: &str, tokens: u64, state: String| {
        let size = text::count(set.meter.corrected(tokens));
        let row =
            Row::new(format!("#{id} {}", text::clip(label, 44)), format!("{size:>5}  {state}"));
        listed.push(Listed { id, row });
    };
    for item in set.items.iter().rev() {
        let state = match item.form {
            _ if item.pinned => t!("form.pinned"),
            Form::Whole => t!("form.whole"),
            Form::Excerpt => t!("form.excerpt"),
            Form::Receipt => t!("form.receipt"),
        };
        let label =
            if item.is_checkpoint { t!("kind.checkpoint") } else { item.topic.line(&item.label) };
        add(item.id, &label, item.tokens, state);
    }
    for (id, pinned) in &set.ledger.pins {
        add(*id, &pinned.topic.line(&pinned.label), text::tokens(&pinned.text), t!("form.pinned"));
    }
    listed
}

fn toggle_pin(log: &Log, id: EntryId) -> Result<()> {
    let pinned = match log.working_set().items.iter().find(|item| item.id == id) {
        Some(item) if item.is_checkpoint => return Ok(()),
        Some(item) => !item.pinned,
        // Only its pin has kept it past a checkpoint.
        None => false,
    };
    log.append(Entry::Pin { entry: id, pinned })?;
    Ok(())
}

fn drop_item(log: &Log, id: EntryId) -> Result<()> {
    let set = log.working_set();
    let found = set.items.iter().position(|item| item.id == id && !item.is_checkpoint);
    let Some(at) = found else { return Ok(()) };
    let prune = prune::drop_item(&set, at);
    drop(set);
    if prune.freed > 0 {
        log.append(Entry::Prune(prune))?;
    }
    Ok(())
}

/// Puts a pruned item back as the log has it, and pins it so that the next prune leaves it.
fn restore(log: &Log, id: EntryId) -> Result<()> {
    if !log.working_set().has_mark(id) {
        return Ok(());
    }
    let is_folded = log.working_set().items.iter().any(|item| item.id == id && item.is_folded);
    let mut arguments = Vec::new();
    let text = match log.store.record(&log.session(), id)?.map(|record| record.entry) {
        Some(Entry::User(prompt)) => prompt_text(&prompt),
        Some(Entry::ToolResult(result)) => result_text(id, &result),
        Some(Entry::Assistant(reply)) if is_folded => reply.as_text(),
        Some(Entry::Assistant(reply)) => {
            arguments.extend(reply.calls.into_iter().map(|call| call.arguments));
            reply.text
        }
        _ => return Ok(()),
    };
    log.append(Entry::Pin { entry: id, pinned: true })?;
    let replacements = vec![Replacement { id, form: Form::Whole, text, arguments, folds: false }];
    log.append(Entry::Prune(Prune { reason: PruneReason::User, replacements, freed: 0 }))?;
    Ok(())
}
