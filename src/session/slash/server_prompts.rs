//! The prompts of MCP servers, as commands named `/server:prompt`.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::parse;
use crate::mcp::{Hub, Prompt, PromptArgument, Server};
use crate::protocol::{Detail, Failure, FailureKind, Question, Result, SlashCommand};
use crate::sys::off_thread;
use crate::text::{self, t};
use crate::tools::Output;
use crate::ui::Ui;

const START_PATIENCE: Duration = Duration::from_secs(15);

/// One server's prompt, under the name of its command.
pub struct ServerPrompt {
    name: String,
    server: Rc<Server>,
    prompt: Prompt,
}

fn all(hub: &Hub) -> Vec<ServerPrompt> {
    let mut all = Vec::new();
    for server in hub.servers() {
        for prompt in server.prompts.borrow().iter() {
            let name = format!("{}:{}", server.config.name, prompt.name);
            let name = name.replace(|c: char| !parse::is_in_name(c), "-");
            all.push(ServerPrompt { name, server: server.clone(), prompt: prompt.clone() });
        }
    }
    all
}

pub fn list(hub: &Hub) -> Vec<SlashCommand> {
    let command = |found: ServerPrompt| SlashCommand {
        name: found.name,
        description: text::one_line(&found.prompt.description, 200),
    };
    all(hub).into_iter().map(command).collect()
}

pub async fn find(hub: &Hub, name: &str) -> Option<ServerPrompt> {
    if name.contains(':') {
        hub.settle(START_PATIENCE).await;
    }
    all(hub).into_iter().find(|prompt| prompt.name == name)
}

impl ServerPrompt {
    /// The text that the server makes of these arguments. `None` if the user backed out.
    pub async fn get(&self, ui: &Ui, argument: &str) -> Result<Option<String>> {
        let Some(values) = self.values(ui, argument).await? else { return Ok(None) };
        match ui.until_interrupted(self.server.get_prompt(&self.prompt, values)).await {
            Some(Ok(content)) => {
                let output = off_thread(move || Output::from_content(content)).await;
                Ok(Some(output.result.output))
            }
            Some(Err(error)) => {
                let server = &self.server.config.name;
                let message = t!("mcp.failed", server = server, cause = error.for_user());
                Err(Failure::new(FailureKind::Mcp, message))
            }
            None => Ok(None),
        }
    }

    /// Arguments are given as `name=value` or in order, where the last takes the rest. The user is
    /// asked for a required one that is left.
    async fn values(&self, ui: &Ui, argument: &str) -> Result<Option<Map<String, Value>>> {
        let wanted = &self.prompt.arguments;
        let mut values = Map::new();
        let mut unnamed = Vec::new();
        for word in parse::words(argument) {
            match word.split_once('=') {
                Some((name, value)) if wanted.iter().any(|wanted| wanted.name == name) => {
                    values.insert(name.to_owned(), value.into());
                }
                _ => unnamed.push(word),
            }
        }
        let open: Vec<_> = wanted.iter().filter(|it| !values.contains_key(&it.name)).collect();
        for (at, wanted) in open.iter().enumerate() {
            let value = match unnamed.get(at) {
                Some(_) if at + 1 == open.len() => unnamed[at..].join(" "),
                Some(word) => word.clone(),
                None if !wanted.required => continue,
                None => match self.ask_for(ui, wanted).await? {
                    Some(typed) => typed,
                    None => return Ok(None),
                },
            };
            values.insert(wanted.name.clone(), value.into());
        }
        Ok(Some(values))
    }

    async fn ask_for(&self, ui: &Ui, wanted: &PromptArgument) -> Result<Option<String>> {
        if !ui.attended {
            return Err(Failure::usage(t!("usage.missing", argument = wanted.name)));
        }
        let question = Question::expected(format!("/{}", self.name))
            .detail(Detail::Text(wanted.description.clone()));
        Ok(ui.input(question, wanted.name.clone()).await)
    }
}
