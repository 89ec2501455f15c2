//! `elpis mcp serve`: code search and memory, for other agents.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult,
    PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use super::knowledge::{open_index, open_memories};
use crate::config::Settings;
use crate::index;
use crate::protocol::{
    Failure, FailureKind, Label, MAX_INPUT_BYTES, MemoryWrite, Result, Scope, Word,
};
use crate::store::Memory;
use crate::tools::specs;

struct Server(Settings);

pub async fn run(settings: Settings) -> Result<()> {
    let transport = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout())
        .with_max_line_length(MAX_INPUT_BYTES);
    let service = Server(settings)
        .serve(transport)
        .await
        .map_err(|error| Failure::new(FailureKind::Mcp, error.to_string()))?;
    _ = service.waiting().await;
    Ok(())
}

fn typed<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let (mut info, ours) = (
            json!(ServerConfig::default()),
            json!({"name": "elpis", "version": env!("CARGO_PKG_VERSION")}),
        );
        (info["capabilities"], info["serverInfo"]) = (json!({"tools": {}}), ours);
        typed(info).unwrap_or_default()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |name: &str, description: &str, schema: Value| {
            json!({
                "name": name,
                "description": description,
                "inputSchema": schema,
                "annotations": {"readOnlyHint": name != "remember"},
            })
        };
        let mut tools = vec![
            tool(
                "codebase_search",
                "Find the code that does something, or where a name is defined.",
                specs::parameters("codebase_search"),
            ),
            tool(
                "memory_search",
                "Get the user's standing preferences, and what is remembered about a topic.",
                specs::parameters("find_tools"),
            ),
        ];
        // Nobody can be asked from here.
        tools.extend((self.0.memory.write == MemoryWrite::Always).then(|| {
            tool(
                "remember",
                "Keep a lasting preference or decision that the user stated.",
                specs::parameters("remember"),
            )
        }));
        Ok(ListToolsResult::with_all_items(typed(tools.into())?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let settings = self.0.clone();
        let work = move || call(&settings, &request.name, &json!(request.arguments));
        // Not `off_thread`, since the client is owed an answer even after a panic.
        let (is_error, text) = match tokio::task::spawn_blocking(work).await {
            Ok(Ok(text)) => (false, text),
            Ok(Err(failure)) => (true, failure.message),
            Err(panic) => (true, panic.to_string()),
        };
        typed::<CallToolResult>(
            json!({"content": [{"type": "text", "text": text}], "isError": is_error}),
        )
        .map(Into::into)
    }
}

fn call(settings: &Settings, tool: &str, arguments: &Value) -> Result<String> {
    let given = |name: &str| arguments[name].as_str().unwrap_or_default();
    match tool {
        "codebase_search" => {
            let path = settings.workspace.join(given("path"));
            let under = path.strip_prefix(&settings.workspace).unwrap_or(&path).to_string_lossy();
            let (hits, warning) = open_index(settings)?.search_soon(given("query"), &under, 6)?;
            Ok(index::describe(&hits, warning.as_ref()))
        }
        "memory_search" => {
            let found = if settings.memory.retrieves {
                open_memories(settings)?.relevant(given("query"), |_| false)?
            } else {
                Vec::new()
            };
            Ok(if found.is_empty() {
                "[None]".to_owned()
            } else {
                found.into_iter().map(|memory| memory.text + "\n").collect()
            })
        }
        "remember" if settings.memory.write == MemoryWrite::Always => {
            let (label, scope) = (
                Label::from_word(given("label")).unwrap_or_default(),
                Scope::from_word(given("scope")).unwrap_or_default(),
            );
            open_memories(settings)?
                .save(Memory::new(given("text"), label, scope, "mcp", 0.8))
                .map(|_| "Saved.".to_owned())
        }
        _ => Err(Failure::usage(format!("There is no tool {tool:?}."))),
    }
}
