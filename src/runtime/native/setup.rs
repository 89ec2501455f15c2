//! The head of the request, which changes as seldom as it can.

use std::time::Duration;

use crate::context::system;
use crate::mcp::Fitness;
use crate::protocol::{Detail, Entry, Mode, Notice, Question, Result, Setup};
use crate::runtime::Host;
use crate::text::{self, t};
use crate::tools::{defined, specs};
use crate::workspace::{instructions, library};

/// How long a run with nobody to type meanwhile waits for its servers.
const SERVER_PATIENCE: Duration = Duration::from_secs(5);

/// Once a turn, before its first request.
pub async fn gather_tools(host: &Host) -> Result<()> {
    let hub = &host.toolbox.hub;
    if !host.desk.attended && hub.starting().next().is_some() {
        hub.settle(SERVER_PATIENCE).await;
        for server in hub.starting() {
            host.say_once(Notice::new("mcp_slow", t!("mcp.slow", server = server.config.name)));
        }
    }
    let runs = host.toolbox.policy.borrow().mode.runs();
    for tool in defined::all(&host.toolbox).into_iter().filter(|_| runs) {
        let (Some(trust), path) = (&tool.trust, host.toolbox.workspace.show(&tool.path)) else {
            continue;
        };
        let question =
            Question::new(t!("trust.tool_title", path = path)).detail(Detail::Command(tool.source));
        if !host.desk.agree(trust, question).await? {
            host.say_once(Notice::new("untrusted", t!("trust.tool_unused", path = path)));
        }
    }
    Ok(())
}

/// Logs the system prompt and the tools, if they differ from the last request's.
pub fn refresh(host: &Host) -> Result<()> {
    let (mode, present) = (host.toolbox.policy.borrow().mode, host.journal.set().setup.clone());
    let own_part = without_servers(host);
    let mut kept = present.clone();
    kept.tools.retain(|tool| !tool.name.starts_with("mcp__"));
    // A narrower mode needs no other tools, and a server's that come later are called on demand.
    if !present.mode.covers(mode) || kept != own_part(present.mode) {
        let (mut setup, direct) = (own_part(mode), host.toolbox.direct_tools(mode));
        setup.tools.extend(direct.into_iter().map(|tool| tool.spec));
        host.journal.append(Entry::Setup(setup))?;
        report_schemas(host);
    }
    if host.journal.set().mode != mode {
        host.journal.append(Entry::Mode { mode })?;
    }
    let note = host.toolbox.on_demand_note(&host.journal.set().setup.tools);
    note.map_or(Ok(()), |text| host.journal.note_once(text))
}

fn without_servers(host: &Host) -> impl Fn(Mode) -> Setup {
    let settings = host.settings.borrow().clone();
    let ((files, notices), skills) =
        (instructions::find(&settings.home, &settings.workspace), library::skills(&settings));
    notices.into_iter().chain(skills.notices).for_each(|notice| host.say_once(notice));
    let (workspace, window) = (&host.toolbox.workspace, host.window());
    let folders = skills.documents.iter().filter_map(|skill| Some(skill.path.parent()?.to_owned()));
    host.toolbox.policy.borrow_mut().readable = folders.collect();
    let offered = skills.documents.iter().filter(|skill| !skill.is_on("disable-model-invocation"));
    let skills = system::skills(
        &Vec::from_iter(offered.map(|skill| (workspace.show(&skill.path), skill.description()))),
        window,
    );
    let extended = !host.toolbox.hub.servers.is_empty() || !defined::all(&host.toolbox).is_empty();
    move |mode| {
        let files = files.iter().map(|file| (workspace.show(&file.path), file.text.as_str()));
        let system =
            system::prompt(settings.system_prompt.as_deref(), mode, &settings.workspace, files)
                + &skills;
        Setup {
            system: settings.secrets.hide(&system).into_owned(),
            tools: specs::offered(mode, window, extended),
            mode,
        }
    }
}

fn report_schemas(host: &Host) {
    let tools: Vec<_> =
        host.toolbox.hub.servers.iter().flat_map(|server| server.tools.borrow().clone()).collect();
    for (fitness, key) in [(Fitness::Repaired, "mcp.repaired"), (Fitness::Unfit, "mcp.set_aside")] {
        let names = text::some_of(
            tools.iter().filter(|tool| tool.fitness == fitness).map(|tool| &tool.spec.name),
        );
        if !names.is_empty() {
            host.say_once(Notice::new("mcp_schema", t!(key, tools = names)));
        }
    }
}
