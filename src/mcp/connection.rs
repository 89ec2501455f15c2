//! One live connection to a server, over stdio or HTTP. Dropping the future of a request tells the
//! server to stop working on it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, GetPromptRequestParams, ProtocolVersion, ReadResourceRequestParams,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};
use serde_json::{Map, Value};

use super::catalog::Catalog;
use super::config::{Config, Launch};
use super::content::{CallResult, Content};
use super::error::McpError;
use super::handler::Handler;
use super::oauth;
use crate::config::Settings;
use crate::process::{Child, Piped, Program};
use crate::protocol::MAX_INPUT_BYTES;
use crate::sys::LogErr;

/// A server could hand out pages of a list for ever.
const MOST_PAGES: usize = 200;

/// A server that has answered the handshake.
pub struct Connection {
    service: RunningService<RoleClient, Handler>,
    /// The server's process, if elpis started one and has not stopped it yet.
    child: RefCell<Option<Child>>,
}

/// What it takes to open a `Connection`.
pub struct Connector<'a> {
    pub config: &'a Config,
    pub settings: &'a Settings,
    pub handler: Handler,
    /// Receives what the server's process writes to standard error.
    pub stderr: &'a Rc<RefCell<String>>,
}

impl Connector<'_> {
    pub async fn open(&self) -> Result<Connection, McpError> {
        let negotiate = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        match self.open_as(negotiate).await {
            // Some older servers do not survive being asked which protocol they speak.
            Err(McpError::Failed(_)) => self.open_as(ClientLifecycleMode::Initialize).await,
            opened => opened,
        }
    }

    async fn open_as(&self, mode: ClientLifecycleMode) -> Result<Connection, McpError> {
        match &self.config.launch {
            Launch::Command { arguments, env, folder } => {
                let program = Program {
                    arguments: arguments.clone(),
                    env: env.clone(),
                    folder: folder.clone(),
                    unset: self.settings.secrets.variables(),
                    ..Program::default()
                };
                self.over_stdio(program, mode).await
            }
            Launch::Http { url, headers, .. } => self.over_http(url, headers, mode).await,
        }
    }

    async fn over_stdio(
        &self,
        program: Program,
        mode: ClientLifecycleMode,
    ) -> Result<Connection, McpError> {
        let name = program.arguments[0].clone();
        self.stderr.borrow_mut().clear();
        let Piped { mut child, input, output } = program.spawn_piped(self.stderr.clone()).await?;
        let transport =
            AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_INPUT_BYTES);
        match self.handler.clone().serve_with_lifecycle(transport, mode).await {
            Ok(service) => Ok(Connection { service, child: RefCell::new(Some(child)) }),
            // How the process ended says more than the closed pipe does.
            Err(error) => match child.exit_reason(&name).await {
                Some(cause) => Err(McpError::Failed(cause)),
                None => Err(error.into()),
            },
        }
    }

    async fn over_http(
        &self,
        url: &str,
        headers: &[(String, String)],
        mode: ClientLifecycleMode,
    ) -> Result<Connection, McpError> {
        let mut custom_headers = HashMap::new();
        for (name, value) in headers {
            custom_headers.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
        }
        let options = StreamableHttpClientTransportConfig::with_uri(url)
            .custom_headers(custom_headers)
            .max_sse_event_size(MAX_INPUT_BYTES)
            .max_json_response_size(MAX_INPUT_BYTES);
        let client = crate::provider::client_for(&url.parse()?)?;
        let handler = self.handler.clone();
        let served = match oauth::logged_in(&self.settings.home, url).await? {
            Some(manager) => {
                let client = AuthClient::new(client, manager);
                let transport = StreamableHttpClientTransport::with_client(client, options);
                handler.serve_with_lifecycle(transport, mode).await
            }
            None => {
                let transport = StreamableHttpClientTransport::with_client(client, options);
                handler.serve_with_lifecycle(transport, mode).await
            }
        };
        let service = served.map_err(|error| McpError::from_handshake(&self.config.name, error))?;
        Ok(Connection { service, child: RefCell::new(None) })
    }
}

impl Connection {
    pub fn is_closed(&self) -> bool {
        self.service.is_transport_closed()
    }

    pub async fn close(&self) {
        self.service.cancellation_token().cancel();
        if let Some(mut child) = self.child.take() {
            child.stop().await;
        }
    }

    /// A server may have tools that it does not claim, and claim prompts or resources that it
    /// does not have.
    pub async fn catalog(&self, server: &str) -> Result<Catalog, McpError> {
        let info = self.service.peer_info();
        let claims = info.map(|info| info.capabilities.clone()).unwrap_or_default();
        let tools = match self.service.list_all_tools_with_max_pages(MOST_PAGES).await {
            Ok(list) => list.items,
            Err(error) if claims.tools.is_some() => return Err(error.into()),
            Err(_) => Vec::new(),
        };
        let mut prompts = Vec::new();
        if claims.prompts.is_some() {
            let listed = self.service.list_all_prompts_with_max_pages(MOST_PAGES).await;
            prompts = listed.log_err().map(|list| list.items).unwrap_or_default();
        }
        let mut resources = Vec::new();
        if claims.resources.is_some() {
            let listed = self.service.list_all_resources_with_max_pages(MOST_PAGES).await;
            resources = listed.log_err().map(|list| list.items).unwrap_or_default();
        }
        Ok(Catalog::new(server, tools, prompts, resources))
    }

    pub async fn call_tool(
        &self,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<CallResult, McpError> {
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        Ok(CallResult::new(self.service.call_tool(request).await?))
    }

    pub async fn get_prompt(
        &self,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<Vec<Content>, McpError> {
        let request = GetPromptRequestParams::new(name).with_arguments(arguments);
        let messages = self.service.get_prompt(request).await?.messages;
        Ok(messages.into_iter().map(|message| Content::from_block(message.content)).collect())
    }

    pub async fn read_resource(&self, uri: &str) -> Result<Vec<Content>, McpError> {
        let result = self.service.read_resource(ReadResourceRequestParams::new(uri)).await?;
        Ok(result.contents.into_iter().map(Content::from_resource).collect())
    }
}
