//! The tools of MCP servers. A few are offered directly, and the rest are called on demand.

use std::rc::Rc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::context::Runner;
use super::output::Output;
use super::prepared::PreparedCall;
use crate::context::UNKNOWN_EFFECT;
use crate::mcp::{CallResult, Content, Fitness, Server, Tool};
use crate::policy::{Access, Policy, Why};
use crate::protocol::{Call, Event, Mode, NotRun, Result, ToolResult, ToolSpec};
use crate::sys::off_thread;
use crate::undo::Watch;
use crate::workspace::picture::BadPicture;

const MOST_DIRECT_TOKENS: u64 = 4000;
const START_PATIENCE: Duration = Duration::from_secs(15);

/// Where nothing may change, only a tool that says that it only reads exists.
pub fn exists_under(tool: &Tool, policy: &Policy) -> bool {
    tool.read_only || (policy.mode != Mode::Plan && !policy.read_only)
}

/// The server's tools that exist under this policy.
pub fn usable(server: &Server, policy: &Policy) -> Vec<Tool> {
    server.tools.borrow().iter().filter(|tool| exists_under(tool, policy)).cloned().collect()
}

/// The tools that go in the request's list: whole servers, the smallest first, while they fit.
pub fn direct_tools(runner: &Runner) -> Vec<ToolSpec> {
    let mut servers = runner.services.hub.servers();
    servers.sort_by_key(|server| server.tokens());
    let mut room = MOST_DIRECT_TOKENS.min(runner.context.window / 20);
    let mut specs = Vec::new();
    for server in servers {
        let Some(rest) = room.checked_sub(server.tokens()) else { break };
        room = rest;
        for tool in usable(&server, &runner.context.policy) {
            if tool.fitness != Fitness::Unfit {
                specs.push(tool.spec);
            }
        }
    }
    specs
}

pub async fn wait_for_start(runner: &Runner) {
    runner.context.cancel.run_until_cancelled(runner.services.hub.settle(START_PATIENCE)).await;
}

/// The tool that the model knows by this name, and its server.
pub fn find(runner: &Runner, name: &str) -> Option<(Rc<Server>, Tool)> {
    for server in runner.services.hub.servers() {
        if let Some(tool) = server.tools.borrow().iter().find(|tool| tool.spec.name == name) {
            return Some((server.clone(), tool.clone()));
        }
    }
    None
}

pub fn prepare(server: &Server, tool: Tool, arguments: Map<String, Value>) -> PreparedCall {
    let server_name = server.config.name.clone();
    PreparedCall::task(Access::asking(Why::External), async move |runner: Runner, call: Call| {
        match runner.services.hub.named(&server_name) {
            Some(server) => run(&runner, &call, &server, &tool.own_name, arguments).await,
            None => Ok(ToolResult::error(format!("There is no server {server_name}.")).into()),
        }
    })
}

async fn run(
    runner: &Runner,
    call: &Call,
    server: &Rc<Server>,
    own_name: &str,
    arguments: Map<String, Value>,
) -> Result<Output> {
    let services = &runner.services;
    let cancel = &runner.context.cancel;
    let started = Instant::now();
    // A server can change files as a command can.
    let watching = Watch::begin(&services.undo, &runner.context.journal, "");
    let Some(changes) = cancel.run_until_cancelled(watching).await else {
        return Ok(ToolResult::interrupted().into());
    };
    let on_progress = |tail: &str| {
        services.ui.send(Event::Progress { call: call.id.clone(), tail: tail.to_owned() });
    };
    let answer =
        cancel.run_until_cancelled(server.call_tool(own_name, arguments, on_progress)).await;
    let mut output = match answer {
        Some(Ok(result)) => off_thread(move || Output::from_call_result(result)).await,
        Some(Err(error)) => {
            let name = &server.config.name;
            ToolResult::error(format!("The server {name} failed: {}", error.for_model())).into()
        }
        None => ToolResult::not_run(NotRun::Interrupted, UNKNOWN_EFFECT).into(),
    };
    changes.record().await?.add_to(&mut output.result);
    cancel.run_until_cancelled(server.wait_for_lists()).await;
    output.result.millis = Some(started.elapsed().as_millis() as u64);
    Ok(output)
}

impl Output {
    fn from_call_result(CallResult { mut content, structured, is_error }: CallResult) -> Self {
        content.extend(structured.map(Content::Text));
        let mut output = Self::from_content(content);
        output.result.ok = !is_error;
        output
    }

    /// What a server answered. A piece that is neither text nor an image is only named.
    /// Images are decoded, so it belongs on a worker thread.
    pub fn from_content(content: Vec<Content>) -> Self {
        let mut output = Self::from(ToolResult::ok(""));
        for piece in content {
            match piece {
                Content::Text(text) => {
                    let joint = if output.result.output.is_empty() { "" } else { "\n" };
                    output.result.output.extend([joint, &text]);
                }
                Content::Binary { bytes, label } => match output.add_image(&bytes) {
                    Ok(()) => {}
                    Err(BadPicture::UnknownFormat) => output.result.remark(&label),
                    Err(bad) => output.result.remark(&format!("{label}. {}", bad.for_model())),
                },
                Content::Other { label } => output.result.remark(&label),
            }
        }
        output
    }

    pub fn from_base64_image(data: &str) -> Result<Self, BadPicture> {
        let bytes = BASE64_STANDARD.decode(data).map_err(|_| BadPicture::UnknownFormat)?;
        let mut output = Self::from(ToolResult::ok(""));
        output.add_image(&bytes)?;
        Ok(output)
    }
}
