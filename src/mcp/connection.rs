//! One live connection to a server, over stdio or HTTP. rmcp's types stay in here and in `oauth`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{
    CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, GetPromptRequestParams,
    ProgressNotificationParam, ProtocolVersion, ReadResourceRequestParams,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};

use super::catalog::Catalog;
use super::config::{Config, Launch};
use super::content::{CallResult, Content};
use super::error::McpError;
use super::oauth;
use crate::config::Settings;
use crate::process::{Child, Piped, Program};
use crate::protocol::MAX_INPUT_BYTES;
use crate::sys::LogErr;

const MOST_PAGES: usize = 200;

/// What a server says without being asked.
pub enum Unasked {
    Progress(String),
    ListChanged,
    Elicit(Value, oneshot::Sender<Value>),
}

pub struct Connection {
    service: RunningService<RoleClient, Handler>,
    child: RefCell<Option<Child>>,
}

struct Handler(mpsc::Sender<Unasked>);

/// rmcp's types cannot be built field by field, and the protocol is JSON anyway.
fn typed<T: DeserializeOwned>(value: Value) -> Result<T, McpError> {
    Ok(serde_json::from_value(value)?)
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let (version, info) = (
            ProtocolVersion::LATEST_WITH_INITIALIZE,
            json!({"name": "elpis", "version": env!("CARGO_PKG_VERSION")}),
        );
        typed(json!({"protocolVersion": version, "capabilities": {"elicitation": {"form": {}}}, "clientInfo": info})).unwrap_or_default()
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (sender, answer) = oneshot::channel();
        _ = self.0.send(Unasked::Elicit(json!(request), sender)).await;
        typed(answer.await.unwrap_or_else(|_| json!({"action": "cancel"})))
            .map_err(|trouble| ErrorData::internal_error(trouble.for_model(), None))
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let total = progress.total.map(|total| format!("/{total}")).unwrap_or_default();
        _ = self.0.try_send(Unasked::Progress(format!(
            "{}{total} {}",
            progress.progress,
            progress.message.unwrap_or_default()
        )));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        _ = self.0.try_send(Unasked::ListChanged);
    }

    async fn on_prompt_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.on_tool_list_changed(context).await;
    }

    async fn on_resource_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.on_tool_list_changed(context).await;
    }
}

impl Connection {
    pub async fn open(
        server: &Config,
        settings: &Settings,
        unasked: mpsc::Sender<Unasked>,
        stderr: &Rc<RefCell<String>>,
    ) -> Result<Self, McpError> {
        let legacy_version = Some(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let either = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version,
        };
        match Self::open_as(either, server, settings, Handler(unasked.clone()), stderr).await {
            // Some older servers do not survive being asked which protocol they speak.
            Err(McpError::Failed(_)) => {
                Self::open_as(
                    ClientLifecycleMode::Initialize,
                    server,
                    settings,
                    Handler(unasked),
                    stderr,
                )
                .await
            }
            opened => opened,
        }
    }

    async fn open_as(
        mode: ClientLifecycleMode,
        server: &Config,
        settings: &Settings,
        handler: Handler,
        stderr: &Rc<RefCell<String>>,
    ) -> Result<Self, McpError> {
        match &server.launch {
            Launch::Command { arguments, env, folder } => {
                stderr.take();
                let unset = settings.secrets.variables.clone();
                let program = Program {
                    arguments: arguments.clone(),
                    env: env.clone(),
                    folder: folder.clone(),
                    unset,
                    sandbox: None,
                };
                let Piped { mut child, input, output } =
                    program.spawn_piped(stderr.clone()).await?;
                let transport = AsyncRwTransport::new_client(output, input)
                    .with_max_line_length(MAX_INPUT_BYTES);
                match handler.serve_with_lifecycle(transport, mode).await {
                    Ok(service) => Ok(Self { service, child: Some(child).into() }),
                    Err(error) => Err(child
                        .last_words(&arguments[0])
                        .await
                        .map_or(error.into(), |cause| io::Error::other(cause).into())),
                }
            }
            Launch::Http { url, headers, .. } => {
                let mut custom = HashMap::new();
                for (name, value) in headers {
                    custom.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
                }
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(custom);
                let config = config
                    .max_sse_event_size(MAX_INPUT_BYTES)
                    .max_json_response_size(MAX_INPUT_BYTES);
                let client = crate::provider::client_for(&url.parse()?)?;
                let service = match oauth::logged_in(&settings.home, url).await? {
                    Some(manager) => {
                        handler
                            .serve_with_lifecycle(
                                StreamableHttpClientTransport::with_client(
                                    AuthClient::new(client, manager),
                                    config,
                                ),
                                mode,
                            )
                            .await
                    }
                    None => {
                        handler
                            .serve_with_lifecycle(
                                StreamableHttpClientTransport::with_client(client, config),
                                mode,
                            )
                            .await
                    }
                };
                let service =
                    service.map_err(|error| McpError::from_handshake(&server.name, error))?;
                Ok(Self { service, child: RefCell::default() })
            }
        }
    }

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
