//! `/index`, `/remember` and `/memory`.

use crate::index::Index;
use crate::memory::extract;
use crate::protocol::{Choice, Event, Label, Question, QuestionKind, Result, Role, Row, Scope};
use crate::session::state::Session;
use crate::store::Memory;
use crate::sys::off_thread;
use crate::text::t;
use crate::ui::Dialog;

pub async fn index(session: &Session, _: &str) -> Result<()> {
    let cancel = session.ui.cancel_token();
    let index = Index::new(&session.services.settings, session.agent().policy(), cancel.clone())?;
    let ui = session.ui.clone();
    let updating = off_thread(move || {
        index.update(|progress| {
            if let Some(bar) = progress.bar() {
                ui.send(Event::Activity(bar));
            }
        })
    });
    let updated = updating.await?;
    if let Some(warning) = updated.warning {
        session.ui.notify("no_vectors", warning.for_user());
    }
    if !cancel.is_cancelled() {
        session.ui.notify("indexed", t!("index.done", files = updated.files, read = updated.read));
    }
    Ok(())
}

/// What is said here is meant to stand, so it is a convention unless its words say otherwise.
pub async fn remember(session: &Session, said: &str) -> Result<()> {
    let mut memory = Memory::new(said, Label::ProjectConvention, Scope::Project, "user", 1.0);
    if let Some(guess) = extract::by_rules(said).first() {
        memory.label = guess.label;
        memory.scope = guess.scope;
    }
    let allowed = &session.services.settings.memory.labels;
    if !allowed.contains(&memory.label) {
        memory.label = allowed.first().copied().unwrap_or_default();
    }
    let saved = session.services.memories.save_asking(memory, &session.ui).await?;
    session.ui.notify("remembered", t!("memory.saved", memory = saved.describe()));
    Ok(())
}

enum Action {
    Edit,
    Delete,
}

pub async fn memories(session: &Session, query: &str) -> Result<()> {
    let memories = &session.services.memories;
    loop {
        let query = query.to_owned();
        let listed = memories.off_thread(move |memories| memories.search(&query)).await?;
        if listed.is_empty() {
            session.ui.notify("no_memories", t!("memory.none"));
            return Ok(());
        }
        let Some(chosen) = session.ui.ask(memory_panel(&listed)).await else { return Ok(()) };
        let Some(memory) = chosen.pick(&listed).cloned() else { continue };
        let changing = memories.off_thread(move |memories| match chosen.choice {
            Action::Edit => memories.edit(&memory, &chosen.text).map(drop),
            Action::Delete => memories.forget(&memory),
        });
        session.ui.show_failure(changing.await);
    }
}

fn memory_panel(listed: &[Memory]) -> Dialog<Action> {
    let mut question = Question::expected(t!("memory.title"));
    for memory in listed {
        question
            .rows
            .push(Row { preview: memory.text.clone(), ..Row::new(&memory.text, memory.kind()) });
    }
    let mut dialog = Dialog::new(QuestionKind::Panel, question);
    let edit = Choice::new('e', Role::Other, t!("choice.edit"));
    dialog.offer(Action::Edit, edit.with_line(t!("memory.new_text")));
    dialog.offer(Action::Delete, Choice::new('d', Role::Other, t!("choice.delete")));
    dialog
}
