//! `elpis undo` and `elpis redo`: the slash command, with its dialog on standard output.

use super::dialog::print_question;
use super::printer::Printer;
use super::text::TextPrinter;
use crate::protocol::{Answer, Command, Event, Notice, Question, Result, Role};
use crate::session::{Handle, Opening};
use crate::sys::console::{confirm, show_progress};
use crate::text::t;

/// Returns the exit status.
pub async fn run(opening: Opening, command: &str, yes: bool) -> Result<u8> {
    let mut session = Handle::open(opening, Some(command.to_owned().into()));
    let ended = converse(&mut session, yes).await;
    session.close().await;
    ended
}

async fn converse(session: &mut Handle, yes: bool) -> Result<u8> {
    let mut printer = TextPrinter::new(false, false);
    loop {
        match session.next().await {
            Event::Ask(question) if question.expected => {
                print_question(&question)?;
                let agreed = yes || confirm(&t!("undo.confirm"))?;
                session.send(Command::Answer(question.id, answer_as_ticked(&question, agreed)));
            }
            // `--yes` is about the preview, not about trusting a project.
            Event::Ask(question) => session.send(Command::Answer(question.id, Answer::default())),
            Event::Finished(outcome) => return Ok(outcome.exit_status()),
            Event::Closed(failure) => return failure.map_or(Ok(1), Err),
            Event::Activity(progress) => show_progress(&progress),
            Event::Returned(_) => {}
            // That line is for the first screen of a conversation.
            Event::Notice(notice) if notice.code == Notice::LOADED => {}
            event => printer.event(&event)?,
        }
    }
}

fn answer_as_ticked(question: &Question, agreed: bool) -> Answer {
    let choice = question.choice_to(if agreed { Role::Accept } else { Role::Reject });
    let is_ticked = |at: &usize| question.rows[*at].ticked == Some(true);
    let rows = (0..question.rows.len()).filter(is_ticked).collect();
    Answer { key: choice.map(|choice| choice.key), rows, text: String::new() }
}
