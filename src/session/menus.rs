//! The session's side of an editor's menus: what they offer, and taking a choice.

use crate::agent::Agent;
use crate::protocol::{EditorStatus, Result, Runtime, Setting};
use crate::provider;
use crate::sys::LogErr;

/// `listed` is what `list_models` gave.
pub fn status(agent: &Agent, listed: &[String]) -> EditorStatus {
    let chat = agent.controls.models().chat();
    let mut models = Vec::new();
    if let Some(chat) = &chat
        && !chat.name.is_empty()
        && agent.controls.runtime() == Runtime::Native
    {
        models = listed.to_vec();
        if !models.contains(&chat.name) {
            models.insert(0, chat.name.clone());
        }
    }
    let set = agent.journal.working_set();
    let costs = set.meter.by_model.values().map(|spent| spent.cost);
    EditorStatus {
        models,
        effort: chat.and_then(|chat| chat.thinking).map(|thinking| thinking.word().to_owned()),
        dollars: if set.meter.by_model.is_empty() { None } else { costs.sum() },
        has_running_jobs: agent.jobs.all().iter().any(|job| job.is_running()),
    }
}

/// Where the provider lists nothing, the menu has only the present model.
pub async fn list_models(agent: &Agent) -> Vec<String> {
    let Some(chat) = agent.controls.models().chat() else { return Vec::new() };
    let listed = provider::list_models(&chat.endpoint).await.map_err(|error| error.explain(&chat));
    listed.log_err().into_iter().flatten().map(|model| model.name).collect()
}

pub fn apply(agent: &Agent, setting: Setting) -> Result<()> {
    let controls = &agent.controls;
    match setting {
        Setting::Approve(level) => controls.set_approve(level),
        Setting::Effort(level) => controls.set_effort(level),
        Setting::Model(name) => {
            if let Some(chat) = controls.models().chat() {
                controls.set_model(&agent.services, chat.named(&name))?;
            }
        }
    }
    Ok(())
}
