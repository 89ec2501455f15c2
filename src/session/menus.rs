//! The session's side of an editor's menus: what they offer, and taking a choice.

use super::state::Session;
use crate::protocol::{EditorStatus, Result, Runtime, Setting};
use crate::provider;
use crate::sys::LogErr;

pub fn status(session: &Session) -> EditorStatus {
    let agent = session.agent();
    let chat = agent.controls.models().chat();
    let mut models = Vec::new();
    if let Some(chat) = &chat
        && !chat.name.is_empty()
        && agent.controls.runtime() == Runtime::Native
    {
        models.clone_from(&session.listed_models.borrow());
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
pub async fn list_models(session: &Session) {
    let Some(chat) = session.agent().controls.models().chat() else { return };
    let listed = provider::list_models(&chat.endpoint).await.map_err(|error| error.explain(&chat));
    let names = listed.log_err().into_iter().flatten().map(|model| model.name);
    session.listed_models.replace(names.collect());
}

pub fn apply(session: &Session, setting: Setting) -> Result<()> {
    let controls = &session.agent().controls;
    match setting {
        Setting::Approve(level) => controls.set_approve(level),
        Setting::Effort(level) => controls.set_effort(level),
        Setting::Model(name) => {
            if let Some(chat) = controls.models().chat() {
                controls.set_model(&session.services, chat.named(&name))?;
            }
        }
    }
    Ok(())
}
