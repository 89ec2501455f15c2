//! The hooks around a session, a prompt, a turn's end and a checkpoint.

use tokio_util::sync::CancellationToken;

use super::firing::{Firing, any, fire};
use crate::agent::conversation::Agent;
use crate::agent::turn::Turn;
use crate::context::attached;
use crate::hooks::{Answer, EndReason, HookEvent, Occasion, StartSource, Trigger};
use crate::protocol::{Failure, FailureKind, Notice, Result, Runtime, Word};
use crate::sys::LogErr;
use crate::text::t;

/// How often in one turn hooks may send the model back to work.
const MOST_STOPS_REFUSED: u32 = 8;

/// A prompt that the hooks have let through, and that has yet to be logged.
pub struct Admitted<'a> {
    agent: &'a Agent,
    firing: Firing<'a>,
    context: Vec<String>,
}

/// Fails if a hook drops the prompt. A session starts with its first prompt, since until then there
/// is no log for what its hooks add, and no turn for undo.
pub async fn admit<'a>(turn: &Turn<'a>, prompt: &str) -> Result<Admitted<'a>> {
    let agent = turn.agent;
    let runtime = agent.runtime();
    if runtime != Runtime::Native && agent.services.hooks.has(|_| true) {
        let message = t!("hooks.hosted", runtime = runtime.word());
        turn.ui().notify_once(Notice::new("hook", message));
    }
    let mut firing = Firing::new(agent, &turn.cancel);
    let mut context = start(agent, &mut firing).await?;
    let occasion = Occasion::UserPromptSubmit { prompt: prompt.to_owned() };
    let answer = firing.fire(occasion, None).await?;
    let is_unjudged =
        turn.cancel.is_cancelled() && any(agent, |event| event == HookEvent::UserPromptSubmit);
    if let Some(reason) =
        answer.objection().or(answer.halt).or(is_unjudged.then(|| t!("hooks.unjudged")))
    {
        firing.end().await?;
        add_context(agent, &context).await?;
        return Err(Failure::new(FailureKind::Hook, t!("hooks.dropped", reason = reason)));
    }
    context.extend(answer.context);
    Ok(Admitted { agent, firing, context })
}

/// Starts the session unless it has started, and returns what the hooks add for the model.
async fn start(agent: &Agent, firing: &mut Firing<'_>) -> Result<Vec<String>> {
    let Some(source) = agent.starts_as.take() else { return Ok(Vec::new()) };
    let answer = firing.fire(Occasion::SessionStart { source }, None).await?;
    tell_user(agent, &answer);
    Ok(answer.context)
}

impl Admitted<'_> {
    /// For after the prompt, so that what the hooks changed belongs to its turn.
    pub async fn log(self) -> Result<()> {
        self.firing.end().await?;
        add_context(self.agent, &self.context).await
    }
}

async fn add_context(agent: &Agent, context: &[String]) -> Result<()> {
    if context.is_empty() {
        return Ok(());
    }
    agent.journal.note(format!("The user's hooks add this:\n{}", context.join("\n"))).await
}

/// For an occasion on which an objection can stop nothing.
fn tell_user(agent: &Agent, answer: &Answer) {
    for message in answer.objections.iter().chain(&answer.halt) {
        agent.services.ui.notify("hook", t!("hooks.says", message = message));
    }
}

pub async fn child_started(turn: &Turn<'_>, name: &str) -> Result<()> {
    let occasion = Occasion::SubagentStart { agent: name.to_owned() };
    let answer = fire(turn.agent, &turn.cancel, occasion).await?;
    tell_user(turn.agent, &answer);
    add_context(turn.agent, &answer.context).await
}

/// Whether the model may stop. If not, it has been told why. `refused` counts those times.
pub async fn lets_stop(turn: &Turn<'_>, refused: &mut u32) -> Result<bool> {
    let agent = turn.agent;
    if !any(agent, |event| matches!(event, HookEvent::Stop | HookEvent::SubagentStop)) {
        return Ok(true);
    }
    let last_assistant_message = agent.journal.working_set().last_reply().to_owned();
    let stop_hook_active = *refused > 0;
    let occasion = match &agent.role {
        None => Occasion::Stop { stop_hook_active, last_assistant_message },
        Some(role) => Occasion::SubagentStop {
            agent: role.definition.name.clone(),
            stop_hook_active,
            last_assistant_message,
            agent_transcript_path: (),
        },
    };
    let answer = fire(agent, &turn.cancel, occasion).await?;
    if let Some(reason) = &answer.halt {
        agent.journal.notice("hook", t!("hooks.halted", reason = reason)).await?;
        return Ok(true);
    }
    let Some(objection) = answer.objection() else {
        add_context(agent, &answer.context).await?;
        return Ok(true);
    };
    if *refused == MOST_STOPS_REFUSED {
        let message = t!("hooks.gave_up", count = MOST_STOPS_REFUSED, reason = objection);
        agent.journal.notice("hook", message).await?;
        return Ok(true);
    }
    *refused += 1;
    agent.journal.notice("hook", t!("hooks.go_on", reason = objection)).await?;
    let said = attached("hook", &objection);
    agent.journal.note(format!("A hook of the user's does not let you stop yet.{said}")).await?;
    Ok(false)
}

/// Whether a checkpoint may be written. If not, the user has been told why.
pub async fn lets_compact(turn: &Turn<'_>, trigger: Trigger, focus: &str) -> Result<bool> {
    let custom_instructions = if focus.is_empty() { None } else { Some(focus.to_owned()) };
    let mut firing = Firing::new(turn.agent, &turn.cancel);
    let context = start(turn.agent, &mut firing).await?;
    let answer = firing.fire(Occasion::PreCompact { trigger, custom_instructions }, None).await?;
    firing.end().await?;
    add_context(turn.agent, &context).await?;
    let Some(reason) = answer.objection().or(answer.halt) else { return Ok(true) };
    turn.ui().notify_once(Notice::new("hook", t!("hooks.no_checkpoint", reason = reason)));
    Ok(false)
}

pub async fn compacted(turn: &Turn<'_>, trigger: Trigger, compact_summary: String) -> Result<()> {
    let mut firing = Firing::new(turn.agent, &turn.cancel);
    let restart = Occasion::SessionStart { source: StartSource::Compact };
    let mut answer = firing.fire(restart, None).await?;
    answer.merge(firing.fire(Occasion::PostCompact { trigger, compact_summary }, None).await?);
    firing.end().await?;
    tell_user(turn.agent, &answer);
    add_context(turn.agent, &answer.context).await
}

pub async fn interrupted(agent: &Agent) {
    announce(agent, Occasion::Interrupt).await;
}

/// A session that was never prompted has not started, and so does not end.
pub async fn session_ended(agent: &Agent, reason: EndReason) {
    if agent.starts_as.get().is_none() {
        announce(agent, Occasion::SessionEnd { reason }).await;
    }
}

/// A dialog waits for the user's yes.
pub async fn waits_for_approval(agent: &Agent, message: String) {
    notify(agent, "permission_prompt", message).await;
}

pub fn hears_of_idling(agent: &Agent) -> bool {
    any(agent, |event| event == HookEvent::Notification)
}

/// The last turn ended a while ago, and no prompt has come since.
pub async fn waits_for_prompt(agent: &Agent) {
    notify(agent, "idle_prompt", t!("hooks.idle")).await;
}

async fn notify(agent: &Agent, notification_type: &'static str, message: String) {
    announce(agent, Occasion::Notification { notification_type, title: "elpis", message }).await;
}

/// Runs hooks whose answers decide nothing, even after an interrupt.
async fn announce(agent: &Agent, occasion: Occasion) {
    fire(agent, &CancellationToken::new(), occasion).await.log_err();
}
