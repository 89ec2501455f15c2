//! What a server says without being asked. rmcp calls the `Handler` on tasks of its own, and the
//! handler passes each `ServerMessage` on to the session's thread.

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, FormElicitationCapability, Implementation, ProgressNotificationParam,
    ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use tokio::sync::{mpsc, oneshot};

use super::form::{Form, Reply};
use crate::sys::LogErr;

/// A notification or a request from a server.
pub enum ServerMessage {
    /// A line such as `3/10 copying`.
    Progress(String),
    /// Its tools, its prompts or its resources have changed.
    ListChanged,
    /// It waits for the user to fill in a form.
    Ask(Form, oneshot::Sender<Reply>),
}

/// The client's side of a connection.
#[derive(Clone)]
pub struct Handler {
    pub messages: mpsc::Sender<ServerMessage>,
}

impl Handler {
    /// A message is dropped if the queue is full, and a form then counts as cancelled.
    pub fn notify(&self, message: ServerMessage) {
        self.messages.try_send(message).log_err();
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let forms = ElicitationCapability::new().with_form(FormElicitationCapability::new());
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation = Some(forms);
        ClientConfig::new(capabilities, Implementation::new("elpis", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (sender, reply) = oneshot::channel();
        self.notify(ServerMessage::Ask(Form::new(request), sender));
        Ok(match reply.await.unwrap_or(Reply::Cancel) {
            Reply::Accept(values) => {
                ElicitResult::new(ElicitationAction::Accept).with_content(values.into())
            }
            Reply::Decline => ElicitResult::new(ElicitationAction::Decline),
            Reply::Cancel => ElicitResult::new(ElicitationAction::Cancel),
        })
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let total = report.total.map(|total| format!("/{total}")).unwrap_or_default();
        let message = report.message.unwrap_or_default();
        self.notify(ServerMessage::Progress(format!("{}{total} {message}", report.progress)));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.notify(ServerMessage::ListChanged);
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.notify(ServerMessage::ListChanged);
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.notify(ServerMessage::ListChanged);
    }
}
