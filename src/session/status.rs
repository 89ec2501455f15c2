//! What the status line shows.

use super::inbox::Inbox;
use crate::agent::Agent;
use crate::context::meter::Meter;
use crate::protocol::{Runtime, Status, Word};
use crate::services::Grants;
use crate::text::{self, i18n, t};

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
        cost: cost(agent, &set.meter),
        waiting: inbox.describe(),
        multi_mode: services.settings.multi_mode,
        language: i18n::language(),
        editor: None,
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

/// A server on plain HTTP is the user's own, where a missing price is not worth a word.
fn cost(agent: &Agent, meter: &Meter) -> String {
    let known: Vec<f64> = meter.by_model.values().filter_map(|spent| spent.cost).collect();
    let is_whole = known.len() == meter.by_model.len();
    let total = text::dollars(known.iter().sum());
    let chat = agent.controls.models().chat();
    let is_hosted = chat.is_some_and(|model| model.endpoint.base_url.scheme() == "https");
    match (known.is_empty(), is_whole) {
        (false, true) => total,
        (false, false) => t!("status.partial_cost", cost = total),
        (true, false) if is_hosted => t!("status.no_price"),
        (true, _) => String::new(),
    }
}
