//! `elpis mcp serve`: code search and memory, for other agents.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use super::knowledge::{open_index, open_memories};
use crate::config::Settings;
use crate::protocol::{Call, Failure, FailureKind, MAX_INPUT_BYTES, Result};
use crate::sys::LogErr;
use crate::text::i18n;
use crate::tools::served::{self, ServedTool};

struct Server {
    settings: Settings,
}

pub async fn run(settings: Settings) -> Result<()> {
    let transport = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout())
        .with_max_line_length(MAX_INPUT_BYTES);
    let started = Server { settings }.serve(transport).await;
    let service = started.map_err(|error| Failure::new(FailureKind::Mcp, error.to_string()))?;
    service.waiting().await.log_err();
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("elpis", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = Vec::new();
        for ServedTool { spec, only_reads } in served::list(&self.settings) {
            let schema = spec.parameters.as_object().cloned().unwrap_or_default();
            let tool = Tool::new(spec.name, spec.description, schema);
            tools.push(tool.with_annotations(ToolAnnotations::new().read_only(only_reads)));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let settings = self.settings.clone();
        let arguments = Value::from(request.arguments.unwrap_or_default()).to_string();
        let call = Call::new(String::new(), request.name.into_owned(), arguments);
        // Not `off_thread`, so that the client gets an answer even after a panic.
        let answering = tokio::task::spawn_blocking(move || answer(&settings, &call));
        let result = match answering.await {
            Ok(Ok(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Ok(Err(failure)) => CallToolResult::error(vec![ContentBlock::text(failure.message)]),
            Err(panic) => CallToolResult::error(vec![ContentBlock::text(panic.to_string())]),
        };
        Ok(result.into())
    }
}

/// A model reads the answer, so a failure is in English too.
fn answer(settings: &Settings, call: &Call) -> Result<String> {
    i18n::in_language("en", || {
        served::call(settings, call, || open_index(settings), || open_memories(settings))
    })
}
