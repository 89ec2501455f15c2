//! `delegate`. The subagent itself is run by `agent/`, since a tool cannot take a turn.

use schemars::JsonSchema;
use serde::Deserialize;

use super::run_terminal_cmd::RunTerminalCmd;
use crate::policy::{Access, Why};
use crate::protocol::{Runtime, ToolKind, ToolResult, ToolSpec};
use crate::tools::context::Context;
use crate::tools::output::{Delegation, Output};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::Tool;
use crate::workspace::agents::{Agents, Definition, EXPLORE};

/// The defined agents get at most this much of the tool's description.
const LISTED_BYTES: usize = 6000;

/// A call that hands a task to a subagent.
#[derive(Deserialize, JsonSchema)]
pub struct Delegate {
    task: String,
    /// explore (default; only reads), general, or isolated (edits a copy, so runs in parallel)
    agent: Option<String>,
}

impl Tool for Delegate {
    const NAME: &str = "delegate";
    const DESCRIPTION: &str = "Give a wide search or a separate job to a subagent. It sees only \
        `task`, and you only its answer. Several calls run at once.";
    const KIND: ToolKind = ToolKind::Delegate;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        if self.task.trim().is_empty() {
            return Err("`task` is empty.".to_owned());
        }
        let agents = Agents::load(&context.settings);
        let name = self.agent.as_deref().map(str::trim).filter(|name| !name.is_empty());
        let name = name.unwrap_or(EXPLORE);
        let Some(definition) = agents.find(name).cloned() else {
            let known: Vec<&str> = agents.definitions.iter().map(|it| it.name.as_str()).collect();
            return Err(format!(
                "There is no agent {name:?}. The agents are: {}.",
                known.join(", ")
            ));
        };
        let mut access = Access::default();
        // Its edits do not ask, so a command that a rule allows would run whatever it has written.
        let policy = &context.policy;
        if definition.is_isolated
            && !policy.approve.edits()
            && policy.has_allow_rule_for(RunTerminalCmd::NAME)
        {
            access.asks = Some(Why::Edit);
        }
        if definition.runtime != Runtime::Native {
            access.asks = Some(Why::Hosted(definition.runtime));
        }
        let delegation = Some(Box::new(Delegation { task: self.task, definition }));
        Ok(PreparedCall::task(access, async move |_, _| {
            Ok(Output { delegation, ..ToolResult::ok("").into() })
        }))
    }
}

/// Names the agents that files define in the tool's description.
pub fn list_agents(tools: &mut [ToolSpec], definitions: &[Definition]) {
    let Some(tool) = tools.iter_mut().find(|tool| tool.name == Delegate::NAME) else { return };
    let defined: Vec<_> = definitions.iter().filter(|it| it.path.is_some()).collect();
    if !defined.is_empty() {
        tool.description += " More agents:";
    }
    for definition in &defined {
        let description = crate::text::clip(&definition.description, LISTED_BYTES / defined.len());
        tool.description += &format!("\n- {}: {description}", definition.name);
    }
}
