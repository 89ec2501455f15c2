//! What a server offers: its tools, its prompts and its resources.

use rmcp::model;
use serde_json::Value;

use super::schema::{self, Fitness};
use crate::protocol::ToolSpec;

/// All that one server lists.
pub struct Catalog {
    /// Sorted by name, so that a server's order cannot change a request to the model.
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    pub resources: Vec<Resource>,
}

/// A server's tool.
#[derive(Clone)]
pub struct Tool {
    /// The tool as a model sees it, under a name that includes the server's.
    pub spec: ToolSpec,
    /// The name that the server knows it by.
    pub own_name: String,
    /// Whether the server says that it changes nothing.
    pub read_only: bool,
    pub fitness: Fitness,
}

/// A template that a server turns into messages. `Server::get_prompt` fills it in.
#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub name: String,
    /// Empty if the server gives none.
    pub description: String,
    pub arguments: Vec<PromptArgument>,
}

/// A place in a prompt for the user's words.
#[derive(Clone, Debug, PartialEq)]
pub struct PromptArgument {
    pub name: String,
    /// Empty if the server gives none.
    pub description: String,
    pub required: bool,
}

/// A document that `Server::read_resource` can fetch.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub uri: String,
}

impl Catalog {
    pub fn new(
        server: &str,
        tools: Vec<model::Tool>,
        prompts: Vec<model::Prompt>,
        resources: Vec<model::Resource>,
    ) -> Self {
        let mut tools: Vec<Tool> = tools.into_iter().map(|tool| Tool::new(server, tool)).collect();
        tools.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        tools.dedup_by(|a, b| a.spec.name == b.spec.name);
        Self {
            tools,
            prompts: prompts.into_iter().map(Prompt::new).collect(),
            resources: resources.into_iter().map(|listed| Resource { uri: listed.uri }).collect(),
        }
    }
}

impl Tool {
    fn new(server: &str, tool: model::Tool) -> Self {
        let given_schema = Value::Object(tool.input_schema.as_ref().clone());
        let (parameters, fitness) = schema::repair(&given_schema);
        let spec = ToolSpec {
            name: schema::tool_name(server, &tool.name),
            description: tool.description.unwrap_or_default().into_owned(),
            parameters,
        };
        let read_only = tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true));
        Self { spec, own_name: tool.name.into_owned(), read_only, fitness }
    }
}

impl Prompt {
    fn new(prompt: model::Prompt) -> Self {
        let mut arguments = Vec::new();
        for argument in prompt.arguments.unwrap_or_default() {
            arguments.push(PromptArgument {
                name: argument.name,
                description: argument.description.unwrap_or_default(),
                required: argument.required == Some(true),
            });
        }
        Self { name: prompt.name, description: prompt.description.unwrap_or_default(), arguments }
    }
}
