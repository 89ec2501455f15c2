//! One live connection to a server, over stdio or HTTP. Dropping the future of a request tells the
//! server to stop working on it.

use std::cell::RefCell;
use std::rc::Rc;

use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, GetPromptRequestParams, ProtocolVersion, ReadResourceRequestParams,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::Transport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};
use serde_json::{Map, Value};

use super::catalog::Catalog;
use super::config::{Config, Launch};
use super::content::{CallResult, Content};
use super::error::McpError;
use super::handler::Handler;
use super::transport::{self, Bounded, Headers, HttpClient, SseTransport};
use super::{oauth, subscription};
use crate::config::Settings;
use crate::sys::LogErr;
use crate::sys::process::{Child, Piped, Program};

/// A server could hand out pages of a list for ever.
const MOST_PAGES: usize = 200;

type Service = RunningService<RoleClient, Handler>;

/// A server that has answered the handshake.
pub struct Connection {
    service: Service,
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
    /// Whether the tokens of the user's login are sent.
    pub uses_login: bool,
}

impl Connector<'_> {
    pub async fn open(&self) -> Result<Connection, McpError> {
        match &self.config.launch {
            Launch::Command { arguments, env, folder } => {
                let program = || Program {
                    arguments: arguments.clone(),
                    env: env.clone(),
                    folder: folder.clone(),
                    unset: self.settings.secrets.variables(),
                    ..Program::default()
                };
                negotiate(|mode| self.over_stdio(program(), mode)).await
            }
            Launch::Http { url, headers, .. } => {
                let service = self.over_http(url, headers).await?;
                Ok(Connection { service, child: RefCell::new(None) })
            }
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
        match self.serve(transport::over_pipes(output, input), mode).await {
            Ok(service) => Ok(Connection { service, child: RefCell::new(Some(child)) }),
            // How the process ended says more than the closed pipe does.
            Err(error) => Err(child.exit_reason(&name).await.map_or(error, McpError::Failed)),
        }
    }

    async fn over_http(&self, url: &str, pairs: &[(String, String)]) -> Result<Service, McpError> {
        let mut headers = Headers::new();
        for (name, value) in pairs {
            headers.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
        }
        let address = url.parse()?;
        let client = HttpClient(crate::provider::client_for(&address)?);
        if self.uses_login
            && let Some(manager) = oauth::logged_in(&self.settings.home, url).await?
        {
            return self.over_either(AuthClient::new(client, manager), &address, headers).await;
        }
        self.over_either(client, &address, headers).await
    }

    /// Tries the transport that the entry names and then the other, since entries are often wrong
    /// about it.
    async fn over_either<Client: StreamableHttpClient<Error = reqwest::Error>>(
        &self,
        client: Client,
        url: &Url,
        headers: Headers,
    ) -> Result<Service, McpError> {
        let streamable = negotiate(|mode| {
            let options = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                .custom_headers(headers.clone());
            self.serve(StreamableHttpClientTransport::with_client(client.clone(), options), mode)
        });
        let sse = async {
            match SseTransport::open(client.clone(), url, headers.clone()).await {
                Ok(transport) => self.serve(transport, ClientLifecycleMode::Initialize).await,
                Err(error) => {
                    let error =
                        ClientInitializeError::transport::<SseTransport<Client>>(error, "opening");
                    Err(McpError::from_handshake(&self.config.name, error))
                }
            }
        };
        if self.config.claims_sse {
            or_else(sse, streamable).await
        } else {
            or_else(streamable, sse).await
        }
    }

    async fn serve(
        &self,
        transport: impl Transport<RoleClient> + 'static,
        mode: ClientLifecycleMode,
    ) -> Result<Service, McpError> {
        let serving = self.handler.clone().serve_with_lifecycle(Bounded::new(transport), mode);
        Box::pin(serving).await.map_err(|error| McpError::from_handshake(&self.config.name, error))
    }
}

/// Opens a connection with the newest protocol that the server speaks.
async fn negotiate<T, Opening: Future<Output = Result<T, McpError>>>(
    open: impl Fn(ClientLifecycleMode) -> Opening,
) -> Result<T, McpError> {
    let newest = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    match open(newest).await {
        // Some older servers do not survive being asked which protocol they speak.
        Err(McpError::Failed(_)) => open(ClientLifecycleMode::Initialize).await,
        opened => opened,
    }
}

/// If both ways fail, the cause is that of the first.
async fn or_else(
    first: impl Future<Output = Result<Service, McpError>>,
    second: impl Future<Output = Result<Service, McpError>>,
) -> Result<Service, McpError> {
    let cause = match first.await {
        Err(McpError::Failed(cause)) => cause,
        opened => return opened,
    };
    match second.await {
        Err(McpError::Failed(_)) => Err(McpError::Failed(cause)),
        opened => opened,
    }
}

impl Connection {
    pub fn is_closed(&self) -> bool {
        self.service.is_transport_closed()
    }

    /// What the server says about how to use it.
    pub fn instructions(&self) -> String {
        self.service.peer_info().and_then(|info| info.instructions.clone()).unwrap_or_default()
    }

    /// Has the server say when its lists change, if it does not do so unasked.
    pub fn subscribe(&self) {
        let peer = self.service.peer().clone();
        tokio::spawn(subscription::keep(peer, self.service.service().clone()));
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
