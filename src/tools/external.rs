//! Tools that are not built in. A few are offered directly, and the rest are found and called on
//! demand, so that the tool list never has to change.

use std::rc::Rc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Action, Output, Plan, Prepared, Toolbox, defined};
use crate::mcp::{Fitness, Method, Server, Tool};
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
    parameters: Value,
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
            parameters: json!({"name": tool.own_name, "arguments": given}),
        };
        Plan::new(Act { asks: Some(Why::External), ..Act::default() }, Action::Mcp(request))
    }))
}

pub async fn run(
    toolbox: &Toolbox,
    call: &Call,
    Request { server, parameters }: Request,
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
    let mut output = match desk
        .cancel()
        .run_until_cancelled(server.request(Method::CallTool, parameters, progress))
        .await
    {
        None => interrupted(),
        Some(Err(cause)) => {
            ToolResult::error(format!("The server {} failed: {cause}", server.config.name)).into()
        }
        Some(Ok(answer)) => {
            let mut output =
                Output::from_content(answer["content"].as_array().into_iter().flatten());
            // It is meant to be repeated as text, and where it is, once will do.
            if let Some(structured) =
                answer.get("structuredContent").filter(|_| output.result.output.is_empty())
            {
                output.result.output = structured.to_string();
            }
            output.result.ok = answer["isError"] != true;
            output
        }
    };
    toolbox.watch.end(journal).await?;
    output.result.millis = Some(started.elapsed().as_millis() as u64);
    Ok(output)
}

impl Output {
    /// Content blocks, or the contents of resources.
    pub fn from_content<'a>(blocks: impl Iterator<Item = &'a Value>) -> Self {
        let mut output = Self::from(ToolResult::ok(""));
        for block in blocks.map(|block| block.get("resource").unwrap_or(block)) {
            let data = block["data"]
                .as_str()
                .or(block["blob"].as_str())
                .and_then(|data| BASE64_STANDARD.decode(data).ok());
            let is_text = block["mimeType"].as_str().is_some_and(|kind| kind.starts_with("text/"));
            let text = block["text"]
                .as_str()
                .map(Into::into)
                .or(data.as_deref().filter(|_| is_text).map(String::from_utf8_lossy));
            if let Some(text) = text {
                let joint = if output.result.output.is_empty() { "" } else { "\n" };
                output.result.output.extend([joint, &text]);
            } else if data.is_none_or(|bytes| output.add_image(bytes).is_err()) {
                let about = ["type", "name", "uri", "mimeType"]
                    .into_iter()
                    .filter_map(|field| block[field].as_str());
                output.result.remark(&about.collect::<Vec<_>>().join(" "));
            }
        }
        output
    }
}
