//! What the status line shows.

use std::path::Path;

use super::inbox::Inbox;
use crate::agent::Agent;
use crate::config::branch_of;
use crate::context::meter::Meter;
use crate::protocol::{Approve, Mode, Runtime, SandboxKind, Status, Word};
use crate::services::{Confiner, Grants};
use crate::text::{self, i18n, t};

/// `subagents` is how many are at work.
pub fn status(agent: &Agent, inbox: &Inbox, subagents: usize) -> Status {
    let Agent { services, controls, journal, .. } = agent;
    let session = journal.session();
    let set = journal.working_set();
    let is_sandboxed = services.settings.sandbox != SandboxKind::Off && Confiner::is_available();
    let lacks_sandbox = services.settings.sandbox != SandboxKind::Off && !is_sandboxed;
    let mut status = Status {
        id: session.id,
        name: session.name,
        model: controls.models().chat().map(|model| model.name).unwrap_or_default(),
        mode: controls.mode(),
        approve: controls.approve(),
        folder: from_home(&services.workspace.root),
        branch: String::new(),
        asks: asks(controls.mode(), controls.approve(), lacks_sandbox),
        sandbox: services.confiner.label(controls.has_network()),
        is_confined: is_sandboxed && !controls.has_network(),
        running: running(agent, subagents),
        tokens: set.tokens(),
        window: agent.window(),
        cached_percent: None,
        cost: cost(agent, &set.meter),
        waiting: inbox.describe(),
        multi_mode: services.settings.multi_mode,
        language: i18n::language(),
        editor: None,
    };
    if services.ui.attended {
        status.branch = branch_of(&services.workspace.project).unwrap_or_default();
    }
    if let Some(step) = set.meter.steps.last()
        && step.cached > 0
    {
        status.cached_percent = Some(step.cached * 100 / step.tokens.max(step.cached));
    }
    let runtime = controls.runtime();
    if runtime != Runtime::Native {
        runtime.word().clone_into(&mut status.model);
        status.sandbox = t!("sandbox.hosted");
        status.is_confined = false;
    }
    status
}

fn from_home(folder: &Path) -> String {
    match std::env::home_dir().and_then(|home| folder.strip_prefix(home).ok()) {
        Some(below) if below.as_os_str().is_empty() => "~".to_owned(),
        Some(below) => Path::new("~").join(below).display().to_string(),
        None => folder.display().to_string(),
    }
}

/// Where the sandbox is wanted and missing, commands ask at every level.
fn asks(mode: Mode, level: Approve, lacks_sandbox: bool) -> String {
    let edits_ask = !level.edits();
    let commands_ask = lacks_sandbox || matches!(level, Approve::Ask | Approve::Edits);
    match mode {
        Mode::Plan => t!("asks.plan"),
        Mode::Build if edits_ask => t!("asks.build"),
        Mode::Build => t!("asks.build_freely"),
        Mode::Verify if commands_ask => t!("asks.verify"),
        Mode::Verify => t!("asks.verify_freely"),
        Mode::Auto => match (edits_ask, commands_ask) {
            (true, true) => t!("asks.both"),
            (true, false) => t!("asks.edits"),
            (false, true) => t!("asks.commands"),
            (false, false) => t!("asks.neither"),
        },
    }
}

fn running(agent: &Agent, subagents: usize) -> String {
    let jobs = agent.jobs.all().iter().filter(|job| job.is_running()).count();
    let mut parts = Vec::new();
    if jobs > 0 {
        parts.push(t!("status.jobs", count = jobs));
    }
    if subagents > 0 {
        parts.push(t!("status.subagents", count = subagents));
    }
    parts.join(" · ")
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
