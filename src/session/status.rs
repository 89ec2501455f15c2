//! What the status line shows.

use super::inbox::Inbox;
use crate::agent::Agent;
use crate::protocol::{Runtime, Status, Word};
use crate::services::Grants;
use crate::text::{i18n, t};

pub fn status(agent: &Agent, inbox: &Inbox) -> Status {
    let Agent { services, controls, journal, .. } = agent;
    let session = journal.session();
    let set = journal.working_set();
    let mut status = Status {
        id: session.id,
        name: session.name,
        model: controls.models().chat().map(|model| model.name).unwrap_or_default(),
        mode: controls.mode(),
        approve: controls.approve(),
        sandbox: services.confiner.label(controls.has_network()),
        tokens: set.tokens(),
        window: agent.window(),
        cached_percent: None,
        waiting: inbox.describe(),
        multi_mode: services.settings.multi_mode,
        language: i18n::language(),
    };
    if let Some(step) = set.meter.steps.last()
        && step.cached > 0
    {
        status.cached_percent = Some(step.cached * 100 / step.tokens.max(step.cached));
    }
    let runtime = controls.runtime();
    if runtime != Runtime::Native {
        runtime.word().clone_into(&mut status.model);
        status.sandbox = t!("sandbox.hosted");
    }
    status
}
