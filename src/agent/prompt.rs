//! Putting a prompt in the log, with the files that it names and the memories that it needs.

use super::conversation::Agent;
use super::situation::situation;
use super::turn::Turn;
use super::{attach, hooks};
use crate::protocol::{Entry, Event, FailureKind, Input, Notice, Prompt, Result};
use crate::sys::off_thread;

/// Logs the prompt that starts a turn.
pub async fn log_prompt(turn: &Turn<'_>, input: Input) -> Result<()> {
    log_input(turn, input, false).await
}

/// Logs prompts that came in the middle of the turn.
pub async fn log_steering(turn: &Turn<'_>, inputs: Vec<Input>) -> Result<()> {
    for input in inputs {
        let typed = input.text.clone();
        match log_input(turn, input, true).await {
            // The turn that it was to steer goes on.
            Err(failure) if failure.kind == FailureKind::Hook => {
                turn.ui().send(Event::Returned(typed));
                turn.ui().notify("hook", failure.message);
            }
            logged => logged?,
        }
    }
    Ok(())
}

async fn log_input(turn: &Turn<'_>, input: Input, steering: bool) -> Result<()> {
    let agent = turn.agent;
    agent.controls.rules.reload()?;
    let admitted = hooks::session::admit(turn, &input.text).await?;
    open_log(agent, &input.text).await?;
    turn.supervisor.status_changed();

    let text = input.text.clone();
    let attached = attach::gather(turn, input).await?;
    let situation = situation(agent).await;
    let prompt =
        Prompt { text: text.clone(), attachments: attached.attachments, steering, situation };
    agent.journal.append_with(Entry::User(prompt), attached.blobs).await?;
    admitted.log().await?;
    if let Err(failure) = recall_memories(agent, text).await {
        turn.ui().notify_once(Notice::new("memory", failure.message));
    }
    Ok(())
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
