//! The loop that does one piece of work at a time.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;

use super::slash::{self, Builtin};
use super::state::Session;
use super::{inventory, plan_offer};
use crate::agent::{self, Supervisor, Turn};
use crate::hooks::EndReason;
use crate::protocol::{
    Event, Extractor, Failure, Input, MAX_INPUT_BYTES, Mode, Notice, Outcome, Result, Word,
};
use crate::text::t;

/// How long a session waits for a prompt before it counts as idle.
const IDLE: Duration = Duration::from_secs(60);

/// What a line of input asks for.
pub enum Meaning<'a> {
    Prompt,
    /// With its argument.
    Builtin(&'static Builtin, &'a str),
    /// Any other slash command, by its name, with its argument.
    Custom(&'a str, &'a str),
    /// `!command`.
    Shell(&'a str),
    TooLarge,
}

pub fn meaning<'a>(session: &Session, input: &'a Input) -> Meaning<'a> {
    let attached: usize = input.attached.iter().map(|(_, text)| text.len()).sum();
    if input.text.len() + attached > MAX_INPUT_BYTES {
        return Meaning::TooLarge;
    }
    if let Some((name, argument)) = slash::split(&input.text) {
        return match slash::find(session, name) {
            Some(command) => Meaning::Builtin(command, argument),
            None => Meaning::Custom(name, argument),
        };
    }
    // Only from a person: a script may pass on text that merely starts with the mark.
    if let Some(line) = input.text.strip_prefix('!')
        && session.ui.attended
        && !line.starts_with(['[', '!'])
        && !line.trim().is_empty()
    {
        return Meaning::Shell(line);
    }
    Meaning::Prompt
}

/// Returns when the session has closed, and no child of it is left.
pub async fn run(session: &Rc<Session>) {
    slash::announce_builtins(session);
    session.status_changed();
    if session.in_editor || !session.inbox.has_work() {
        session.look_up_models();
    }
    if session.ui.attended && !session.in_editor {
        tell_what_was_loaded(session);
    }
    tokio::select! {
        biased;
        () = work_until_closed(session) => {}
        () = keep_commands_fresh(session) => {}
    }
    let agent = session.agent();
    let reason = if session.ui.attended { EndReason::PromptInputExit } else { EndReason::Other };
    agent::session_ended(&agent, reason).await;
    tokio::join!(agent.stop_children(), session.services.hub.stop(), session.learner.finish());
    // Writes keep their order, so this one waits for any that a background task has started.
    agent.journal.write(|_| ()).await;
}

/// Nothing waits for it, since it reads every file.
fn tell_what_was_loaded(session: &Session) {
    let settings = session.services.settings.clone();
    let ui = session.ui.clone();
    tokio::task::spawn_blocking(move || {
        if let Some(line) = inventory::summary(&inventory::survey(&settings)) {
            ui.notify(Notice::LOADED, line);
        }
    });
}

/// Servers bring prompts, which are commands too. With nobody to type, no list is needed.
async fn keep_commands_fresh(session: &Session) {
    let mut changes = session.services.hub.changes();
    loop {
        if session.ui.attended {
            slash::announce(session).await;
        }
        if changes.changed().await.is_err() {
            return;
        }
    }
}

/// Waits for the next piece of work. Hooks hear of it if that takes long after an answer.
async fn next_input(session: &Session) -> Option<Input> {
    let agent = session.agent();
    if session.ui.attended && agent.starts_as.get().is_none() && agent::hears_of_idling(&agent) {
        match tokio::time::timeout(IDLE, session.inbox.next()).await {
            Ok(input) => return input,
            Err(_) => agent::waits_for_prompt(&agent).await,
        }
    }
    session.inbox.next().await
}

/// Keeps the status true while no turn does. It never returns.
async fn show_ends_of_jobs<T>(session: &Session) -> T {
    let jobs = session.agent().jobs.all();
    let ends = jobs.iter().filter(|job| job.is_running()).map(async |job| {
        job.until_ended().await;
        session.status_changed();
    });
    join_all(ends).await;
    std::future::pending().await
}

async fn work_until_closed(session: &Rc<Session>) {
    loop {
        let input = tokio::select! {
            biased;
            input = next_input(session) => input,
            never = show_ends_of_jobs(session) => never,
        };
        let Some(input) = input else { return };
        let is_prompt = matches!(meaning(session, &input), Meaning::Prompt | Meaning::Custom(..));
        session.ui.send(Event::Started);
        // It no longer waits. A turn says so itself.
        if !is_prompt && session.ui.attended {
            session.status_changed();
        }
        let outcome = match perform(session, input).await {
            Ok(outcome) => outcome,
            Err(failure) => {
                session.ui.send(Event::Error(failure.clone()));
                Outcome::Failed(failure)
            }
        };
        let code = if let Outcome::Failed(failure) = &outcome { failure.kind.word() } else { "" };
        tracing::debug!("work {} {code}", outcome.word());

        // What was typed meanwhile counted on this going well.
        if outcome != Outcome::Finished {
            session.inbox.give_back();
        }
        session.inbox.end_work();
        session.completion.forget();
        session.controls_changed().await;
        // Looking for memories may take a request, for which a cap has left no room.
        let is_capped = outcome == Outcome::Capped;
        let is_answered = is_prompt && outcome == Outcome::Finished;
        session.ui.send(Event::Finished(outcome));
        let agent = session.agent();
        if !is_capped || session.services.settings.memory.extractor == Extractor::Rules {
            session.learner.after_turn(agent.clone());
        }
        agent.journal.write(|log| log.store.sync()).await;
        if is_answered && agent.controls.mode() == Mode::Plan {
            plan_offer::offer(session).await;
        }
    }
}

/// A turn reports its own failure. Any other is returned.
async fn perform(session: &Rc<Session>, input: Input) -> Result<Outcome> {
    match meaning(session, &input) {
        Meaning::TooLarge => Err(Failure::usage(t!("prompt.too_large"))),
        Meaning::Prompt => {
            session.learner.record(&input.text);
            Ok(session.take_turn(input, Vec::new(), None).await)
        }
        Meaning::Builtin(command, argument) => {
            (command.run)(session, argument).await?;
            Ok(Outcome::Finished)
        }
        Meaning::Custom(name, argument) => slash::run_custom(session, &input, name, argument).await,
        Meaning::Shell(line) => {
            let agent = session.agent();
            let turn = Turn::new(&agent, session.ui.cancel_token(), &**session);
            agent::run_users_command(&turn, line).await
        }
    }
}
