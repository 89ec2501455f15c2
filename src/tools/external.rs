//! Tools that are not built in. A few are offered directly, and the rest are found and called on
//! demand, so that the tool list never has to change.

use std::rc::Rc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Action, Output, Plan, Prepared, Toolbox, defined};
use crate::mcp::{CallResult, Content, Fitness, Server, Tool};
use crate::policy::{Act, Why};
use crate::protocol::{Call, Event, Mode, NotRun, ToolResult, ToolSpec};
use crate::text;

const MOST_DIRECT_TOKENS: u64 = 4000;
const NOTE_BYTES: usize = 2400;
const MOST_FOUND: usize = 8;
const START_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
pub struct FindTools {
    #[serde(default)]
    query: String,
}

pub struct Request {
    server: Rc<Server>,
    name: String,
    arguments: Map<String, Value>,
}

impl Toolbox {
    fn server_tools(&self, server: &Server, mode: Mode) -> Vec<Tool> {
        let only_reads = mode == Mode::Plan || self.read_only.get();
        server.tools.borrow().iter().filter(|tool| tool.read_only || !only_reads).cloned().collect()
    }

    /// Whole servers, the smallest first, while they fit the budget.
    pub fn direct_tools(&self, mode: Mode) -> Vec<Tool> {
        let mut servers = self.hub.servers.clone();
        servers.sort_by_key(|server| server.tokens());
        let mut left = MOST_DIRECT_TOKENS.min(self.window.get() / 20);
        servers.retain(|server| {
            left.checked_sub(server.tokens()).inspect(|rest| left = *rest).is_some()
        });
        servers
            .iter()
            .flat_map(|server| self.server_tools(server, mode))
            .filter(|tool| tool.fitness != Fitness::Unfit)
            .collect()
    }

    /// By where they come from.
    fn external_tools(&self) -> Vec<Vec<ToolSpec>> {
        let mode = self.policy.borrow().mode;
        let scripts = defined::all(self)
            .into_iter()
            .filter(|tool| mode.runs() && tool.is_trusted())
            .map(|tool| tool.spec);
        let served = self.hub.servers.iter().map(|server| {
            self.server_tools(server, mode).into_iter().map(|tool| tool.spec).collect()
        });
        [scripts.collect()].into_iter().chain(served).collect()
    }

    /// A resumed session can call a tool whose server has yet to start.
    pub async fn wait_for_tool(&self, name: &str) {
        if name.starts_with("mcp__") && self.server_of(name).is_none() {
            self.hub.settle(START_PATIENCE).await;
        }
    }

    fn server_of(&self, name: &str) -> Option<&Rc<Server>> {
        let offers =
            |server: &&Rc<Server>| server.tools.borrow().iter().any(|tool| tool.spec.name == name);
        self.hub.servers.iter().find(offers)
    }

    /// Tells the model of the tools that its list lacks.
    pub fn on_demand_note(&self, listed: &[ToolSpec]) -> Option<String> {
        let mut groups = self.external_tools();
        groups.iter_mut().for_each(|tools| {
            tools.retain(|tool| listed.iter().all(|known| known.name != tool.name))
        });
        groups.retain(|tools| !tools.is_empty());
        let share = NOTE_BYTES / groups.len().max(1);
        let line = |tools: &Vec<ToolSpec>| {
            let names = tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(" ");
            format!("{} ({} in all)", text::clip(&names, share), tools.len())
        };
        let starting = self
            .hub
            .starting()
            .map(|server| format!("those of {}, which is starting", server.config.name));
        let lines: Vec<String> = groups.iter().map(line).chain(starting).collect();
        (!lines.is_empty())
            .then(|| format!("More tools, by find_tools and call_tool:\n{}", lines.join("\n")))
    }
}

/// The call that `call_tool` stands for.
pub fn unwrapped(call: &Call) -> Call {
    let given = (call.name == "call_tool")
        .then(|| super::arguments_for(call, &super::specs::parameters(&call.name)).ok());
    let given = given.flatten().unwrap_or_default();
    match given["name"].as_str() {
        Some(name) => Call {
            id: call.id.clone(),
            name: name.to_owned(),
            arguments: given.get("arguments").map_or("{}".to_owned(), Value::to_string),
        },
        None => call.clone(),
    }
}

pub async fn find(toolbox: &Toolbox, FindTools { query }: FindTools) -> ToolResult {
    toolbox.hub.settle(START_PATIENCE).await;
    let words: Vec<String> = query
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect();
    let tools = toolbox.external_tools().concat();
    let texts: Vec<[String; 2]> = tools
        .iter()
        .map(|tool| [&tool.name, &tool.description].map(|text| text.to_lowercase()))
        .collect();
    let mut scores: Vec<f64> = tools
        .iter()
        .map(|tool| if tool.name == query { 100.0 } else { f64::from(words.is_empty()) })
        .collect();
    for word in &words {
        let hits: Vec<f64> = texts
            .iter()
            .map(|[name, about]| {
                2.0 * f64::from(name.contains(word)) + f64::from(about.contains(word))
            })
            .collect();
        let rarity = 1.0 / (hits.iter().filter(|hit| **hit > 0.0).count().max(1) as f64).sqrt();
        scores.iter_mut().zip(hits).for_each(|(score, hit)| *score += hit * rarity);
    }
    let mut found: Vec<(f64, &ToolSpec)> =
        scores.into_iter().zip(&tools).filter(|(score, _)| *score > 0.0).collect();
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut lines: Vec<String> =
        found.iter().take(MOST_FOUND).map(|(_, tool)| json!(tool).to_string()).collect();
    let others = found.iter().skip(MOST_FOUND).map(|(_, tool)| &tool.name);
    lines.extend((found.len() > MOST_FOUND).then(|| format!("Also: {}", text::some_of(others))));
    lines.extend(found.is_empty().then(|| {
        format!("No match. There are: {}", text::some_of(tools.iter().map(|tool| &tool.name)))
    }));
    ToolResult { count: Some(found.len() as u64), ..ToolResult::ok(lines.join("\n")) }
}

/// `None` if there is no such tool.
pub fn prepare(toolbox: &Toolbox, call: &Call) -> Option<Prepared<Plan>> {
    let mode = toolbox.policy.borrow().mode;
    let refused = || Ok(super::refusal(&call.name, mode));
    if let Some(tool) = defined::all(toolbox).into_iter().find(|tool| tool.spec.name == call.name) {
        return Some(if mode.runs() {
            defined::prepare_call(toolbox, tool, call)
        } else {
            refused()
        });
    }
    let server = toolbox.server_of(&call.name)?;
    let Some(tool) =
        toolbox.server_tools(server, mode).into_iter().find(|tool| tool.spec.name == call.name)
    else {
        return Some(refused());
    };
    Some(super::arguments_for(call, &tool.spec.parameters).map(|given| {
        let request = Request {
            server: server.clone(),
            name: tool.own_name,
            arguments: given.as_object().cloned().unwrap_or_default(),
        };
        Plan::new(Act { asks: Some(Why::External), ..Act::default() }, Action::Mcp(request))
    }))
}

pub async fn run(
    toolbox: &Toolbox,
    call: &Call,
    Request { server, name, arguments }: Request,
) -> crate::protocol::Result<Output> {
    let (journal, desk, started) =
        (&toolbox.journal, &toolbox.journal.desk, std::time::Instant::now());
    let interrupted =
        || ToolResult::not_run(NotRun::Interrupted, crate::context::UNKNOWN_EFFECT).into();
    // A server can change files as a command can.
    if !toolbox.watch.begin(journal).await {
        return Ok(interrupted());
    }
    let progress = |tail: &str| {
        desk.send(Event::Progress {
            call: call.id.clone(),
            tail: journal.store.secrets.hide(tail).into_owned(),
        })
    };
    let mut output =
        match desk.cancel().run_until_cancelled(server.call_tool(&name, arguments, progress)).await
        {
            None => interrupted(),
            Some(Err(error)) => {
                let cause = error.for_model();
                ToolResult::error(format!("The server {} failed: {cause}", server.config.name))
                    .into()
            }
            Some(Ok(CallResult { content, structured, is_error })) => {
                let mut output = Output::from_content(content);
                // It is meant to be repeated as text, and where it is, once will do.
                if output.result.output.is_empty() {
                    output.result.output = structured.unwrap_or_default();
                }
                output.result.ok = !is_error;
                output
            }
        };
    toolbox.watch.end(journal).await?;
    output.result.millis = Some(started.elapsed().as_millis() as u64);
    Ok(output)
}

impl Output {
    /// What a server answered. A piece that is neither text nor an image is only named.
    pub fn from_content(content: Vec<Content>) -> Self {
        let mut output = Self::from(ToolResult::ok(""));
        for piece in content {
            match piece {
                Content::Text(text) => {
                    let joint = if output.result.output.is_empty() { "" } else { "\n" };
                    output.result.output.extend([joint, &text]);
                }
                Content::Binary { bytes, label } => {
                    if output.add_image(bytes).is_err() {
                        output.result.remark(&label);
                    }
                }
                Content::Other { label } => output.result.remark(&label),
            }
        }
        output
    }

    /// `None` if the data is not an image that a model takes.
    pub fn from_base64_image(data: &str) -> Option<Self> {
        let mut output = Self::from(ToolResult::ok(""));
        output.add_image(BASE64_STANDARD.decode(data).ok()?).ok()?;
        Some(output)
    }
}
