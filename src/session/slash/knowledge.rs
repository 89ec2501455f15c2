//! `/index`, `/remember` and `/memory`.

use crate::memory::extract;
use crate::protocol::{
    Event, Failure, FailureKind, Label, Needs, Question, Result, Row, Scope, Word,
};
use crate::session::actor::Session;
use crate::store::Memory;
use crate::text::t;

pub async fn index(session: &Session, _: &str) -> Result<()> {
    let (index, (sender, mut bars)) = (
        session.host().toolbox.index(session.desk.cancel())?,
        tokio::sync::mpsc::unbounded_channel(),
    );
    let update = tokio::task::spawn_blocking(move || {
        index.update(|progress| progress.bar().into_iter().for_each(|bar| _ = sender.send(bar)))
    });
    while let Some(bar) = bars.recv().await {
        session.desk.send(Event::Activity(bar));
    }
    let updated =
        update.await.map_err(|error| Failure::new(FailureKind::Io, error.to_string()))??;
    if let Some(warning) = updated.warning {
        session.desk.tell("no_vectors", warning.for_user());
    }
    if !session.desk.cancel().is_cancelled() {
        session.desk.tell("indexed", t!("index.done", files = updated.files, read = updated.read));
    }
    Ok(())
}

/// What is said here is meant to stand, so it is a convention unless its words say otherwise.
pub async fn remember(session: &Session, said: &str) -> Result<()> {
    let host = session.host();
    let allowed = host.settings.borrow().memory.labels.clone();
    let (label, scope) = extract::by_rules(said)
        .first()
        .map_or((Label::ProjectConvention, Scope::Project), |guess| (guess.label, guess.scope));
    let label = Some(label)
        .filter(|label| allowed.contains(label))
        .or(allowed.first().copied())
        .unwrap_or_default();
    let saved = host
        .toolbox
        .memories()
        .save_asking(Memory::new(said, label, scope, "user", 1.0), &session.desk)
        .await?;
    session.desk.tell(
        "remembered",
        t!(
            "memory.saved",
            memory = format!("{} ({}, {})", saved.text, saved.label.word(), saved.scope.word())
        ),
    );
    Ok(())
}

pub async fn memories(session: &Session, query: &str) -> Result<()> {
    let memories = session.host().toolbox.memories();
    loop {
        let listed = if query.is_empty() { memories.all()? } else { memories.search(query)? };
        if listed.is_empty() {
            session.desk.tell("no_memories", t!("memory.none"));
            return Ok(());
        }
        let rows = listed.iter().map(|memory| Row {
            preview: memory.text.clone(),
            ..Row::new(&memory.text, format!("{} · {}", memory.label.word(), memory.scope.word()))
        });
        let question = Question::expected(t!("memory.title")).rows(rows).choice_with(
            'e',
            t!("choice.edit"),
            Needs::line(t!("memory.new_text")),
        );
        let answer = session.desk.ask(question.choice('d', t!("choice.delete"))).await;
        let done = match (answer.key, answer.pick(&listed)) {
            (None, _) => return Ok(()),
            (Some('e'), Some(memory)) => memories.edit(memory, &answer.text).map(drop),
            (_, memory) => memory.map_or(Ok(()), |memory| memories.forget(memory)),
        };
        done.unwrap_or_else(|failure| session.desk.send(Event::Error(failure)));
    }
}
