//! Putting a prompt in the log, with the files that it names and the memories that it needs.

use super::conversation::Agent;
use super::hooks::session::Admitted;
use super::inline::{self, Expanded};
use super::situation::situation;
use super::turn::Turn;
use super::{attach, hooks};
use crate::protocol::{Entry, Event, FailureKind, Input, Notice, Prompt, Result};
use crate::sys::off_thread;
use crate::workspace::library::template::Piece;

/// What is ready once the hooks have let a prompt in.
struct Admission<'a> {
    admitted: Admitted<'a>,
    situation: String,
}

/// Logs the prompt that starts a turn: the one in `pieces`, if there are any, or else what was typed.
pub async fn log_prompt(turn: &Turn<'_>, mut input: Input, pieces: &[Piece]) -> Result<()> {
    let admission = admit(turn, &input.text).await?;
    if pieces.iter().any(|piece| !matches!(piece, Piece::Text(_))) {
        return log_with_commands(turn, admission, input, pieces).await;
    }
    let mut prompt = Prompt::default();
    if !pieces.is_empty() {
        prompt.command = Some(std::mem::replace(&mut input.text, inline::written_text(pieces)));
    }
    log_input(turn, admission, input, prompt).await
}

/// Logs prompts that came in the middle of the turn.
pub async fn log_steering(turn: &Turn<'_>, inputs: Vec<Input>) -> Result<()> {
    for input in inputs {
        match admit(turn, &input.text).await {
            // The turn that it was to steer goes on.
            Err(failure) if failure.kind == FailureKind::Hook => {
                turn.ui().send(Event::Returned(input.text));
                turn.ui().notify("hook", failure.message);
            }
            admission => {
                let steering = Prompt { steering: true, ..Prompt::default() };
                log_input(turn, admission?, input, steering).await?;
            }
        }
    }
    Ok(())
}

/// Lets the hooks see what the user typed, and makes the log ready for it.
async fn admit<'a>(turn: &Turn<'a>, typed: &str) -> Result<Admission<'a>> {
    turn.agent.controls.rules.reload()?;
    let admitted = hooks::session::admit(turn, typed).await?;
    // One waits for the disk, and the other for git.
    let (opened, situation) = tokio::join!(open_log(turn.agent, typed), situation(turn.agent));
    opened?;
    turn.status_changed();
    Ok(Admission { admitted, situation })
}

/// Fills in `prompt` from the input, and logs it.
async fn log_input(
    turn: &Turn<'_>,
    Admission { admitted, situation }: Admission<'_>,
    input: Input,
    prompt: Prompt,
) -> Result<()> {
    let agent = turn.agent;
    let text = input.text.clone();
    let attached = attach::gather(turn, input).await?;
    let prompt =
        Prompt { text: text.clone(), attachments: attached.attachments, situation, ..prompt };
    agent.journal.append_with(Entry::User(prompt), attached.blobs).await?;
    admitted.log().await?;
    recall(turn, text).await;
    Ok(())
}

/// Logs what was typed before the prompt's commands run, so that what they change belongs to this
/// turn. The prompt itself follows them.
async fn log_with_commands(
    turn: &Turn<'_>,
    Admission { admitted, situation }: Admission<'_>,
    input: Input,
    pieces: &[Piece],
) -> Result<()> {
    let journal = &turn.agent.journal;
    let typed = Prompt { text: input.text.clone(), situation, ..Prompt::default() };
    journal.append(Entry::User(typed)).await?;
    admitted.log().await?;

    let Expanded { text, outputs } = inline::expand(turn, pieces).await?;
    // An `@path` in a command's output attaches nothing.
    let written = inline::written_text(pieces);
    let command = Some(input.text.clone());
    let attached = attach::gather(turn, Input { text: written.clone(), ..input }).await?;
    let attachments = [outputs, attached.attachments].concat();
    let prompt = Prompt { text, attachments, steering: true, command, ..Prompt::default() };
    journal.append_with(Entry::User(prompt), attached.blobs).await?;
    recall(turn, written).await;
    Ok(())
}

async fn recall(turn: &Turn<'_>, prompt: String) {
    if let Err(failure) = recall_memories(turn.agent, prompt).await {
        turn.ui().notify_once(Notice::new("memory", failure.message));
    }
}

/// Makes the log ready for a prompt. A session that is new is named after `topic`.
pub async fn open_log(agent: &Agent, topic: &str) -> Result<()> {
    let topic = topic.to_owned();
    let opening = agent.journal.write(move |log| {
        log.close_what_was_open()?;
        log.begin(&topic)
    });
    opening.await?;
    agent.services.undo.announce(agent.journal.session().name).await;
    agent.controls.end_visit();
    agent.controls.log_changes(&agent.journal).await
}

/// Memories are appended, so that the cached prefix holds, and each only once.
async fn recall_memories(agent: &Agent, prompt: String) -> Result<()> {
    if !agent.services.settings.memory.retrieves {
        return Ok(());
    }
    let stored = agent.services.memories.clone();
    let sent = agent.journal.working_set().ledger.memories.clone();
    let relevant = off_thread(move || stored.relevant(&prompt, |text| sent.contains(text))).await?;
    let memories: Vec<String> = relevant.into_iter().map(|memory| memory.text).collect();
    if !memories.is_empty() {
        agent.journal.append(Entry::Recalled { memories }).await?;
    }
    Ok(())
}
