//! `/diff`: the changed files of the session or of its last turn, and taking one of them back.

use super::review_files::{File, files_of};
use super::undo::{confirm, with_undo};
use crate::protocol::{
    Choice, Detail, EntryId, Failure, Question, QuestionKind, Result, Role, Row,
};
use crate::session::state::Session;
use crate::text::{self, t};
use crate::ui::Dialog;
use crate::undo::{self, History, SessionDiff, Work};

/// Whose changes are shown.
#[derive(Clone, Copy, PartialEq)]
enum Span {
    Session,
    /// The latest that changed something.
    Turn,
}

enum Action {
    Show(Span),
    Revert,
}

pub async fn show_changes(session: &Session, argument: &str) -> Result<()> {
    let mut span = match argument {
        "" | "session" => Span::Session,
        "turn" => Span::Turn,
        _ => return Err(Failure::usage(t!("slash.expected", values = "session, turn"))),
    };
    let mut highlighted = 0;
    loop {
        let (first_prompt, changes, files) =
            with_undo(session, move |work| read(work, span)).await?;
        if session.ui.cancel_token().is_cancelled() {
            return Ok(());
        }
        if changes.is_empty() && span == Span::Session {
            session.ui.notify("no_changes", t!("diff.none"));
            return Ok(());
        }
        let mut dialog = dialog(span, &changes, &files, !session.is_in_turn());
        dialog.question.current = highlighted.min(files.len().saturating_sub(1));
        let Some(chosen) = session.ui.ask(dialog).await else { return Ok(()) };
        highlighted = chosen.row();
        match chosen.choice {
            Action::Show(other) => {
                span = other;
                highlighted = 0;
            }
            Action::Revert => {
                if let Some(file) = chosen.pick(&files) {
                    revert(session, first_prompt, file).await?;
                }
            }
        }
    }
}

/// The first prompt whose turn counts, the changes since, and their rows.
fn read(work: &Work, span: Span) -> Result<(EntryId, SessionDiff, Vec<File>)> {
    let first_prompt = match span {
        Span::Session => 0,
        Span::Turn => History::read(work.log)?.standing.last().map_or(0, |turn| turn.id),
    };
    let changes = SessionDiff::since(work, first_prompt)?;
    let files = files_of(&changes);
    Ok((first_prompt, changes, files))
}

fn dialog(span: Span, changes: &SessionDiff, files: &[File], can_revert: bool) -> Dialog<Action> {
    let mut question = Question::expected(String::new());
    let SessionDiff { others, ignored, added, removed, .. } = changes;
    if !others.is_empty() {
        let line = t!("diff.others", count = others.len(), paths = text::some_of(others));
        question.details.push(Detail::Text(line));
    }
    if !ignored.is_empty() {
        question.details.push(Detail::Text(t!("diff.ignored", paths = text::some_of(ignored))));
    }
    if changes.is_empty() {
        question.details.push(Detail::Text(t!("diff.none_in_turn")));
    }
    for file in files {
        let diff = &file.diff;
        question.rows.push(Row::new(&diff.path, file.hint()));
        question.details.push(Detail::Diff(diff.clone()));
    }
    let (title, other, label) = match span {
        Span::Session => (t!("diff.title"), Span::Turn, t!("diff.show_turn")),
        Span::Turn => (t!("diff.title_turn"), Span::Session, t!("diff.show_session")),
    };
    question.title = format!("{title}  +{added} −{removed}");
    let mut dialog = Dialog::new(QuestionKind::Review, question);
    dialog.offer(Action::Show(other), Choice::new('t', Role::Other, label));
    if can_revert && !files.is_empty() {
        dialog.offer(Action::Revert, Choice::new('r', Role::Other, t!("diff.revert")));
    }
    dialog
}

async fn revert(session: &Session, first_prompt: EntryId, file: &File) -> Result<()> {
    let title = t!("diff.revert_title", path = file.diff.path);
    let paths = file.paths.clone();
    let proposing = move |work: &Work| undo::propose_files(work, first_prompt, &paths, title);
    confirm(session, with_undo(session, proposing).await?).await
}
