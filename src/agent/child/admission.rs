//! Whether a subagent of some kind may start, and what its definition starts with it.

use std::rc::Rc;
use std::time::Duration;

use crate::agent::turn::Turn;
use crate::config::Trust;
use crate::mcp::Hub;
use crate::mcp::config::Config;
use crate::protocol::{Detail, Notice, Question, Result, Runtime, Word};
use crate::services::Services;
use crate::text::{self, t};
use crate::tools::Toolset;
use crate::workspace::agents::Definition;

const SERVER_PATIENCE: Duration = Duration::from_secs(15);

/// Why it may not, for the model. The user is told too.
pub async fn refusal(
    turn: &Turn<'_>,
    definition: &Definition,
    tools: &Toolset,
) -> Result<Option<String>> {
    let name = &definition.name;
    if !tools.unknown.is_empty() {
        let message =
            t!("child.unknown_tools", name = name, tools = tools.unknown.join(&text::separator()));
        turn.ui().notify_once(Notice::new("not_honoured", message));
    }
    let is_hosted = definition.runtime != Runtime::Native;
    if !is_hosted && definition.servers.is_empty() {
        return Ok(None);
    }
    let runtime = definition.runtime.word();
    // Such an agent reads without asking, so no rule or list of tools can be sure to hold.
    let policy = turn.policy();
    let own_limit = tools.is_narrowed().then_some("tools");
    if is_hosted && let Some(rule) = policy.first_restriction().or(own_limit) {
        turn.ui()
            .notify("refused", t!("child.unheld", name = name, runtime = runtime, rule = rule));
        return Ok(Some(format!("Refused: {runtime} cannot be held to the user's rule {rule}.")));
    }
    if !is_trusted(turn, definition).await? {
        turn.ui().notify("untrusted", t!("trust.agent_unused", name = name));
        return Ok(Some(format!("Refused: the user does not trust the definition of {name}.")));
    }
    Ok(None)
}

/// Gives a subagent's services the hooks and the servers of its definition. Returns those servers.
pub async fn equip(services: &mut Services, definition: &Definition) -> Result<Hub> {
    if !definition.hooks.is_null() {
        services.hooks = Rc::new(services.hooks.with_those_of(definition).await?);
    }
    let keys = services.settings.secrets.variables();
    let lookup =
        |name: &str| std::env::var(name).ok().filter(|_| !keys.iter().any(|it| it == name));
    let mut configs = Vec::new();
    for (name, entry) in &definition.servers {
        match Config::parse(name, entry, &services.workspace.project, lookup) {
            Ok(config) => configs.push(config),
            Err(cause) => {
                services.ui.notify("mcp_config", t!("mcp.failed", server = name, cause = cause));
            }
        }
    }
    let own = services.hub.start_beside(configs);
    own.settle(SERVER_PATIENCE).await;
    services.hub = Rc::new(services.hub.joined(&own));
    Ok(own)
}

async fn is_trusted(turn: &Turn<'_>, definition: &Definition) -> Result<bool> {
    let settings = &turn.agent.services.settings;
    let Some(path) = &definition.path else { return Ok(true) };
    if !definition.is_projects || settings.trusts_project {
        return Ok(true);
    }
    let mut content = String::new();
    if definition.runtime != Runtime::Native {
        content += &format!("runtime: {}\n{}\n", definition.runtime.word(), definition.prompt);
    }
    for (name, entry) in &definition.servers {
        content += &format!("{name}: {entry}\n");
    }
    let question = Question::new(t!("trust.agent_title", name = definition.name))
        .detail(Detail::Text(t!("trust.agent", path = path.display())))
        .detail(Detail::Command(content.clone()));
    turn.ui().ask_trust(&Trust::new(&settings.home, "agent", path, &content), question).await
}
