//! Running the hooks of an occasion, under undo's eye.

use tokio_util::sync::CancellationToken;

use crate::agent::conversation::Agent;
use crate::config::RuleLine;
use crate::hooks::{Answer, Hook, HookEvent, Occasion, Payload};
use crate::policy::Access;
use crate::protocol::{Approve, Effect, Event, Mode, Notice, Result, Runtime};
use crate::text::t;
use crate::tools::claude_rules;
use crate::undo::Watch;

/// A stretch in which hooks run. What they change is logged when it ends.
pub struct Firing<'a> {
    agent: &'a Agent,
    cancel: CancellationToken,
    /// Begun before the first hook that is waited for.
    watch: Option<Watch>,
}

/// Whether there is a hook for such an event. Another vendor's agent runs its own.
pub fn any(agent: &Agent, is_meant: impl Fn(HookEvent) -> bool) -> bool {
    let is_ours = agent.role.is_some() || agent.runtime() == Runtime::Native;
    is_ours && agent.services.hooks.has(is_meant)
}

/// Runs the hooks of one occasion.
pub async fn fire(agent: &Agent, cancel: &CancellationToken, occasion: Occasion) -> Result<Answer> {
    let mut firing = Firing::new(agent, cancel);
    let answer = firing.fire(occasion, None).await?;
    firing.end().await?;
    Ok(answer)
}

impl<'a> Firing<'a> {
    pub fn new(agent: &'a Agent, cancel: &CancellationToken) -> Self {
        Self { agent, cancel: cancel.clone(), watch: None }
    }

    /// `access` is that of the call, if the occasion is about one. An interrupt ends the hooks, and
    /// they have then said nothing.
    pub async fn fire(&mut self, occasion: Occasion, access: Option<&Access>) -> Result<Answer> {
        let Agent { services, journal, controls, .. } = self.agent;
        if !any(self.agent, |event| event == occasion.event()) {
            return Ok(Answer::default());
        }
        let hooks = services.hooks.matching(&occasion, |hook| self.meets_condition(hook, access));
        if hooks.is_empty() {
            return Ok(Answer::default());
        }
        let id = journal.session().id;
        let (session_id, agent_id) = id.split_once('/').unzip();
        let payload = Payload {
            session_id: session_id.unwrap_or(&id).to_owned(),
            agent_id: agent_id.map(str::to_owned),
            agent_type: self.agent.role.as_ref().map(|role| role.definition.name.as_str()),
            transcript_path: (),
            cwd: &services.workspace.root,
            permission_mode: permission_mode(controls.mode(), controls.approve()),
            model: self.agent.models().chat().map(|model| model.name.clone()).unwrap_or_default(),
            occasion: &occasion,
        };
        let awaited = hooks.iter().find(|loaded| !loaded.hook.is_background);
        let watch = &mut self.watch;
        let running = async {
            let standing = services.hooks.settle_trust(&hooks, occasion.event()).await?;
            if let Some(loaded) = awaited {
                if watch.is_none() {
                    *watch = Some(Watch::begin(&services.undo, journal, "").await);
                }
                services.ui.send(Event::Activity(t!("hooks.running", hook = loaded.hook.name())));
            }
            let mut answer = services.hooks.run(&hooks, &payload).await;
            answer.merge(standing);
            Ok(answer)
        };
        let answer: Result<Answer> =
            self.cancel.run_until_cancelled(running).await.unwrap_or(Ok(Answer::default()));
        if awaited.is_some() {
            services.ui.send(Event::Activity(String::new()));
        }
        let answer = answer?;
        for message in &answer.messages {
            services.ui.notify("hook", t!("hooks.says", message = message));
        }
        Ok(answer)
    }

    fn meets_condition(&self, hook: &Hook, access: Option<&Access>) -> bool {
        let Some(condition) = &hook.condition else { return true };
        let Some(access) = access else { return false };
        let services = &self.agent.services;
        let source = hook.file.display().to_string();
        let written = RuleLine { effect: Effect::Ask, text: condition.clone(), source, line: None };
        match claude_rules::parse(written, &services.workspace.project) {
            Ok(rule) => self.agent.policy().concerns(&rule, access),
            Err(cause) => {
                let message =
                    t!("hooks.bad_condition", hook = hook.name(), rule = condition, cause = cause);
                services.ui.notify_once(Notice::new("hook_config", message));
                false
            }
        }
    }

    /// Logs what the hooks have changed, and returns those files.
    pub async fn end(self) -> Result<Vec<String>> {
        match self.watch {
            Some(watch) => Ok(watch.record().await?.changed),
            None => Ok(Vec::new()),
        }
    }
}

/// The nearest of Claude Code's modes.
fn permission_mode(mode: Mode, approve: Approve) -> &'static str {
    if mode == Mode::Plan {
        "plan"
    } else if approve == Approve::All {
        "bypassPermissions"
    } else if approve.edits() {
        "acceptEdits"
    } else {
        "default"
    }
}
