//! `/undo`, `/redo` and `/rewind`: the dialogs in front of the undo service.

use crate::journal::Log;
use crate::protocol::{
    Changes, Choice, Entry, EntryId, EntryKind, Event, Failure, Question, QuestionKind, Result,
    Role, Row,
};
use crate::session::state::Session;
use crate::text::{self, t};
use crate::ui::Dialog;
use crate::undo::{self, History, Plan, Proposal, TurnChanges, Work};

/// Runs `task` on a worker thread, with the undo service and the session's log.
pub(super) async fn with_undo<T: Send + 'static>(
    session: &Session,
    task: impl FnOnce(&Work) -> Result<T> + Send + 'static,
) -> Result<T> {
    let undo = session.services.undo.clone();
    session.agent().journal.write(move |log| task(&Work::new(&undo, log))).await
}

fn batches_of<'a>(turns: impl IntoIterator<Item = &'a TurnChanges>) -> Vec<&'a Changes> {
    turns.into_iter().flat_map(|turn| &turn.changes).collect()
}

/// With the argument `--git`, what the turn did to the repository is ticked too.
pub async fn undo(session: &Session, argument: &str) -> Result<()> {
    let with_git = match argument {
        "" => false,
        "--git" | "git" => true,
        _ => return Err(Failure::usage(t!("slash.expected", values = "--git"))),
    };
    if let Some(proposal) = with_undo(session, move |work| propose_undo(work, with_git)).await? {
        return confirm(session, proposal).await;
    }
    let name = session.agent().journal.session().name;
    let message =
        if name.is_empty() { t!("undo.no_files") } else { t!("undo.nothing", name = name) };
    session.ui.notify("nothing_to_undo", message);
    Ok(())
}

/// A turn that left nothing to take back is passed over.
fn propose_undo(work: &Work, with_git: bool) -> Result<Option<Proposal>> {
    let history = History::read(work.log)?;
    let title = |turn: &TurnChanges| t!("undo.title", prompt = text::one_line(&turn.prompt, 50));
    // An undo that left git as it was has offered this, and it must not go on to the turn before.
    let with_git_left = history.with_git_left();
    if with_git && let Some(first) = with_git_left.first() {
        let plan = Plan::only_git(work, &batches_of(with_git_left.iter().copied()));
        let undone = with_git_left.iter().map(|turn| turn.id).collect();
        return Proposal::new(work, plan, title(first), undone, true).map(Some);
    }
    for turn in history.standing.iter().rev() {
        let plan = Plan::reverting(work, &batches_of([turn]))?;
        if !plan.is_empty() || work.is_interrupted() {
            return Proposal::new(work, plan, title(turn), vec![turn.id], with_git).map(Some);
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

fn propose_redo(work: &Work) -> Result<Option<Proposal>> {
    let Some(changes) = History::read(work.log)?.undone.pop().map(|undone| undone.changes) else {
        return Ok(None);
    };
    let plan = Plan::reverting(work, &[&changes])?;
    Proposal::new(work, plan, t!("redo.title"), Vec::new(), true).map(Some)
}

/// A script must not take what could not be asked for something that was done.
fn need_user(session: &Session) -> Result<()> {
    if session.ui.attended { Ok(()) } else { Err(Failure::usage(t!("undo.needs_user"))) }
}

/// After an interrupt the dialog does not open, so a plan that is incomplete is never carried out.
pub(super) async fn confirm(session: &Session, proposal: Proposal) -> Result<()> {
    need_user(session)?;
    let mut dialog = Dialog::new(QuestionKind::Confirm, proposal.preview.clone());
    dialog.offer(true, Choice::new('y', Role::Accept, t!("choice.go_on")));
    dialog.offer(false, Choice::new('n', Role::Reject, t!("choice.cancel")));
    match session.ui.ask(dialog).await {
        Some(chosen) if chosen.choice => {
            with_undo(session, move |work| proposal.carry_out(work, &chosen.rows)).await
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
    let proposal = with_undo(session, move |work| propose_rewind(work, id, title)).await?;

    let mut dialog = Dialog::new(QuestionKind::Confirm, proposal.preview.clone());
    if !proposal.preview.rows.is_empty() {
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
            with_undo(session, move |work| proposal.carry_out(work, &chosen.rows)).await
        }
        Rewind::Conversation if proposal.plan.steps.is_empty() => Ok(()),
        Rewind::Conversation => {
            let note = "The user went back in the conversation, and kept later changes to";
            journal.note(format!("{note}: {}", undo::names(&proposal.plan.steps))).await
        }
    }
}

async fn pick_start(session: &Session) -> Result<Option<Start>> {
    let starts = session.agent().journal.write(starts_on_branch).await?;
    if starts.is_empty() {
        session.ui.notify("nothing_to_undo", t!("rewind.nothing"));
        return Ok(None);
    }
    need_user(session)?;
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
            starts.push(Start {
                id: record.id,
                time: record.time,
                text: prompt.typed().to_owned(),
            });
        }
    }
    Ok(starts)
}

fn propose_rewind(work: &Work, first: EntryId, title: String) -> Result<Proposal> {
    let mut turns = History::read(work.log)?.standing;
    turns.retain(|turn| turn.id >= first);
    let plan = Plan::reverting(work, &batches_of(&turns))?;
    Proposal::new(work, plan, title, turns.iter().map(|turn| turn.id).collect(), false)
}
