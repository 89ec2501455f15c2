//! `/undo`, `/redo`, `/rewind` and `/diff`: the dialogs in front of the undo service.

use crate::journal::Log;
use crate::protocol::{
    Choice, Detail, Entry, EntryId, EntryKind, Event, FileDiff, Question, QuestionKind, Result,
    Role, Row,
};
use crate::session::state::Session;
use crate::text::{self, t};
use crate::ui::Dialog;
use crate::undo::{self, History, Plan, Proposal, Undo};

/// Runs `work` on a worker thread, with the undo service and the session's log.
async fn with_undo<T: Send + 'static>(
    session: &Session,
    work: impl FnOnce(&Undo, &Log) -> Result<T> + Send + 'static,
) -> Result<T> {
    let undo = session.services.undo.clone();
    session.agent().journal.write(move |log| work(&undo, log)).await
}

pub async fn undo(session: &Session, _: &str) -> Result<()> {
    if let Some(proposal) = with_undo(session, propose_undo).await? {
        return confirm(session, proposal).await;
    }
    let name = session.agent().journal.session().name;
    let message =
        if name.is_empty() { t!("undo.no_files") } else { t!("undo.nothing", name = name) };
    session.ui.notify("nothing_to_undo", message);
    Ok(())
}

/// A turn that left nothing to take back is passed over.
fn propose_undo(undo: &Undo, log: &Log) -> Result<Option<Proposal>> {
    for turn in History::read(log)?.standing.iter().rev() {
        let plan = Plan::reverting(undo, log, &turn.changes)?;
        if !plan.is_empty() {
            let title = t!("undo.title", prompt = text::one_line(&turn.prompt, 50));
            return Proposal::new(log, plan, title, vec![turn.id]).map(Some);
        }
    }
    Ok(None)
}

pub async fn redo(session: &Session, _: &str) -> Result<()> {
    if let Some(proposal) = with_undo(session, propose_redo).await? {
        return confirm(session, proposal).await;
    }
    session.ui.notify("nothing_to_redo", t!("redo.nothing"));
    Ok(())
}

fn propose_redo(undo: &Undo, log: &Log) -> Result<Option<Proposal>> {
    let Some(undone) = History::read(log)?.undone.pop() else { return Ok(None) };
    let plan = Plan::reverting(undo, log, [&undone.changes])?;
    Proposal::new(log, plan, t!("redo.title"), Vec::new()).map(Some)
}

async fn confirm(session: &Session, proposal: Proposal) -> Result<()> {
    let mut dialog = Dialog::new(QuestionKind::Confirm, proposal.preview.clone());
    dialog.offer(true, Choice::new('y', Role::Accept, t!("choice.go_on")));
    dialog.offer(false, Choice::new('n', Role::Reject, t!("choice.cancel")));
    match session.ui.ask(dialog).await {
        Some(chosen) if chosen.choice => {
            with_undo(session, move |undo, log| proposal.carry_out(undo, log, &chosen.rows)).await
        }
        Some(_) | None => Ok(()),
    }
}

/// A prompt that started a turn.
#[derive(Clone)]
struct Start {
    id: EntryId,
    time: i64,
    text: String,
}

/// What a rewind takes back.
#[derive(Clone, Copy, PartialEq)]
enum Rewind {
    Both,
    Files,
    Conversation,
}

pub async fn rewind(session: &Session, _: &str) -> Result<()> {
    let Some(start) = pick_start(session).await? else { return Ok(()) };
    let id = start.id;
    let title = t!("rewind.preview", prompt = text::one_line(&start.text, 50));
    let proposal =
        with_undo(session, move |undo, log| propose_rewind(undo, log, id, title)).await?;

    let mut dialog = Dialog::new(QuestionKind::Confirm, proposal.preview.clone());
    let kept_files = undo::names(&proposal.plan.steps);
    if !kept_files.is_empty() {
        dialog.offer(Rewind::Both, Choice::new('b', Role::Accept, t!("rewind.both")));
        dialog.offer(Rewind::Files, Choice::new('f', Role::Accept, t!("rewind.files")));
    }
    dialog.offer(Rewind::Conversation, Choice::new('c', Role::Accept, t!("rewind.conversation")));
    let Some(chosen) = session.ui.ask(dialog).await else { return Ok(()) };

    let journal = session.agent().journal.clone();
    if chosen.choice != Rewind::Files {
        journal.write(move |log| log.rewind_before(id)).await?;
        session.ui.send(Event::Returned(start.text));
    }
    match chosen.choice {
        Rewind::Both | Rewind::Files => {
            with_undo(session, move |undo, log| proposal.carry_out(undo, log, &chosen.rows)).await
        }
        Rewind::Conversation if kept_files.is_empty() => Ok(()),
        Rewind::Conversation => {
            let note = "The user went back in the conversation, and kept later changes to";
            journal.note(format!("{note}: {kept_files}")).await
        }
    }
}

async fn pick_start(session: &Session) -> Result<Option<Start>> {
    let starts = session.agent().journal.write(starts_on_branch).await?;
    if starts.is_empty() {
        session.ui.notify("nothing_to_undo", t!("rewind.nothing"));
        return Ok(None);
    }
    let row =
        |start: &Start| Row::new(text::one_line(&start.text, 50), text::local_time(start.time));
    let question = Question::expected(t!("rewind.title")).rows(starts.iter().map(row));
    let chosen = session.ui.pick(question, t!("rewind.choose")).await;
    Ok(chosen.and_then(|chosen| chosen.pick(&starts)).cloned())
}

/// The latest first.
fn starts_on_branch(log: &Log) -> Result<Vec<Start>> {
    let session = log.session();
    let branch = log.store.branch(&session, session.head)?;
    let mut starts = Vec::new();
    for record in log.store.of_kinds(&session, &[EntryKind::User])?.into_iter().rev() {
        if let Entry::User(prompt) = record.entry
            && !prompt.steering
            && branch.binary_search_by_key(&record.id, |(id, _)| *id).is_ok()
        {
            starts.push(Start { id: record.id, time: record.time, text: prompt.text });
        }
    }
    Ok(starts)
}

fn propose_rewind(undo: &Undo, log: &Log, first: EntryId, title: String) -> Result<Proposal> {
    let mut turns = History::read(log)?.standing;
    turns.retain(|turn| turn.id >= first);
    let plan = Plan::reverting(undo, log, turns.iter().flat_map(|turn| &turn.changes))?;
    Proposal::new(log, plan, title, turns.iter().map(|turn| turn.id).collect())
}

/// Each file that the session changed, from before its first change to now.
pub async fn show_changes(session: &Session, _: &str) -> Result<()> {
    let diffs = with_undo(session, undo::changes_since_start).await?;
    if diffs.is_empty() {
        session.ui.notify("no_changes", t!("diff.none"));
        return Ok(());
    }
    let mut question =
        Question::expected(format!("{}  {}", t!("diff.title"), FileDiff::stat(&diffs)));
    question.details.extend(diffs.into_iter().map(Detail::Diff));
    session.ui.show(question).await;
    Ok(())
}
