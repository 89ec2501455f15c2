//! One live connection to a server, over stdio or HTTP. rmcp's types stay in here and in `oauth`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    RequestContext, RunningService,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::config::Launch;
use super::oauth;
use crate::config::Settings;
use crate::process::{Child, Piped, Program};
use crate::protocol::MAX_INPUT_BYTES;

const MOST_PAGES: usize = 200;

/// What a server says without being asked.
pub enum Unasked {
    Progress(String),
    ListChanged,
    Elicit(Value, oneshot::Sender<Value>),
}

pub struct Trouble {
    pub message: String,
    /// The `WWW-Authenticate` header, if the user has to log in.
    pub challenge: Option<String>,
}

impl<E: std::error::Error + 'static> From<E> for Trouble {
    fn from(error: E) -> Self {
        let chain = || {
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
        };
        let opening = chain().find_map(|error| error.downcast_ref::<ClientInitializeError>());
        let challenge = opening
            .filter(|error| error.is_authorization_required())
            .map(|error| error.auth_challenge().unwrap_or_default().to_owned());
        Self { message: chain().last().map(ToString::to_string).unwrap_or_default(), challenge }
    }
}

pub struct Connection {
    service: RunningService<RoleClient, Handler>,
    child: RefCell<Option<Child>>,
}

struct Handler(mpsc::Sender<Unasked>);

/// rmcp's types cannot be built field by field, and the protocol is JSON anyway.
fn typed<T: DeserializeOwned>(value: Value) -> Result<T, Trouble> {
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
            .map_err(|trouble| ErrorData::internal_error(trouble.message, None))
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
        launch: &Launch,
        settings: &Settings,
        unasked: mpsc::Sender<Unasked>,
        stderr: &Rc<RefCell<String>>,
    ) -> Result<Self, Trouble> {
        let legacy_version = Some(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let either = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version,
        };
        match Self::open_as(either, launch, settings, Handler(unasked.clone()), stderr).await {
            // Some older servers do not survive being asked which protocol they speak.
            Err(trouble) if trouble.challenge.is_none() => {
                Self::open_as(
                    ClientLifecycleMode::Initialize,
                    launch,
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
        launch: &Launch,
        settings: &Settings,
        handler: Handler,
        stderr: &Rc<RefCell<String>>,
    ) -> Result<Self, Trouble> {
        match launch {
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
                Ok(Self { service: service?, child: RefCell::default() })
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

    /// The tools, the prompts and the resources. A server may claim the last two and not have them.
    pub async fn lists(&self) -> Result<[Value; 3], Trouble> {
        let (server, offers) =
            (&self.service, json!(self.service.peer_info().map(|info| info.capabilities.clone())));
        let mut lists = [Value::Null, Value::Null, Value::Null];
        match server.list_all_tools_with_max_pages(MOST_PAGES).await {
            Err(error) if offers["tools"].is_object() => return Err(error.into()),
            tools => lists[0] = json!(tools.ok().map(|list| list.items)),
        }
        if offers["prompts"].is_object() {
            lists[1] = json!(
                server
                    .list_all_prompts_with_max_pages(MOST_PAGES)
                    .await
                    .ok()
                    .map(|list| list.items)
            );
        }
        if offers["resources"].is_object() {
            lists[2] = json!(
                server
                    .list_all_resources_with_max_pages(MOST_PAGES)
                    .await
                    .ok()
                    .map(|list| list.items)
            );
        }
        Ok(lists)
    }

    /// Dropping the future tells the server to stop.
    pub async fn request(&self, method: Method, parameters: Value) -> Result<Value, Trouble> {
        Ok(match method {
            Method::CallTool => json!(self.service.call_tool(typed(parameters)?).await?),
            Method::GetPrompt => json!(self.service.get_prompt(typed(parameters)?).await?),
            Method::ReadResource => json!(self.service.read_resource(typed(parameters)?).await?),
        })
    }
}

#[derive(Clone, Copy)]
pub enum Method {
    CallTool,
    GetPrompt,
    ReadResource,
}
