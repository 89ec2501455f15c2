//! One server over time: starting it, what it offers, and starting it again after a crash.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::sync::{Mutex, Notify, mpsc};
use tokio_util::sync::CancellationToken;

use super::catalog::{Prompt, Resource, Tool};
use super::config::Config;
use super::connection::{Connection, Connector};
use super::content::{CallResult, Content};
use super::context::Context;
use super::error::McpError;
use super::form_dialog;
use super::handler::{Handler, ServerMessage};
use crate::sys::LogErr;
use crate::text::{self, t};

/// `npx` may have to download the server first.
const START_LIMIT: Duration = Duration::from_secs(120);
const LISTING_PATIENCE: Duration = Duration::from_secs(2);
const MOST_QUEUED_MESSAGES: usize = 64;

/// Whether a server can be used, and if not, why.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Starting,
    Ready,
    /// Holds the cause, for the user. The next request tries again.
    Failed(String),
    NeedsLogin,
    Disabled,
    /// It is a project's, and the user has not agreed to it.
    Untrusted,
    /// It lacks a variable or an input. Holds the cause, for the user.
    Incomplete(String),
}

/// A configured server, running or not. It keeps its lists while it is down.
pub struct Server {
    pub config: Config,
    pub state: RefCell<State>,
    /// What its process has written to standard error.
    pub stderr: Rc<RefCell<String>>,
    /// What it says about how to use it. Empty if it says nothing.
    pub instructions: RefCell<String>,
    pub tools: RefCell<Vec<Tool>>,
    pub prompts: RefCell<Vec<Prompt>>,
    pub resources: RefCell<Vec<Resource>>,
    context: Rc<Context>,
    stopped: CancellationToken,
    /// Locked while it is opened, so that two requests do not start two servers.
    connection: Mutex<Option<Rc<Connection>>>,
    /// Locked while its lists are fetched anew.
    listing: Mutex<()>,
    /// The latest line of progress that no request has taken yet.
    progress: RefCell<String>,
    /// Wakes the waiting requests after a line of progress or an answered form.
    activity: Notify,
    /// Whether the user has one of its forms open.
    is_asking: Cell<bool>,
}

impl Server {
    pub(super) fn new(config: Config, state: State, context: Rc<Context>) -> Rc<Self> {
        Rc::new(Self {
            config,
            state: RefCell::new(state),
            stderr: Rc::default(),
            instructions: RefCell::default(),
            tools: RefCell::default(),
            prompts: RefCell::default(),
            resources: RefCell::default(),
            stopped: context.ui.closing.child_token(),
            context,
            connection: Mutex::default(),
            listing: Mutex::default(),
            progress: RefCell::default(),
            activity: Notify::new(),
            is_asking: Cell::new(false),
        })
    }

    /// Whether it must not be started. A project's disabled server has not been trusted either.
    pub fn is_off(&self) -> bool {
        matches!(*self.state.borrow(), State::Disabled | State::Untrusted | State::Incomplete(_))
    }

    /// Starts it in the background, and tells the user if that fails.
    pub(super) fn start(self: &Rc<Self>) {
        if self.is_off() {
            return;
        }
        let server = self.clone();
        tokio::task::spawn_local(async move {
            if let Some(Err(error)) = server.stopped.run_until_cancelled(server.connected()).await {
                let name = &server.config.name;
                let notice = t!("mcp.failed", server = name, cause = error.for_user());
                server.context.ui.notify("mcp_failed", notice);
            }
        });
    }

    /// Stops it for good, even while it starts.
    pub(super) async fn stop(&self) {
        self.stopped.cancel();
        let connection = self.connection.lock().await.take();
        if let Some(connection) = connection {
            connection.close().await;
        }
    }

    /// The live connection, which is opened first if there is none.
    async fn connected(self: &Rc<Self>) -> Result<Rc<Connection>, McpError> {
        let mut slot = self.connection.lock().await;
        if let Some(connection) = slot.as_ref()
            && !connection.is_closed()
        {
            return Ok(connection.clone());
        }
        *slot = None;
        let opened = tokio::time::timeout(START_LIMIT, self.open())
            .await
            .unwrap_or(Err(McpError::StartTimedOut))
            .map_err(|error| self.explain(error));
        self.state.replace(match &opened {
            Ok(_) => State::Ready,
            Err(McpError::NeedsLogin { .. }) => State::NeedsLogin,
            Err(error) => State::Failed(error.for_user()),
        });
        self.context.announce_change();
        let connection = Rc::new(opened?);
        *slot = Some(connection.clone());
        Ok(connection)
    }

    async fn open(self: &Rc<Self>) -> Result<Connection, McpError> {
        let (sender, messages) = mpsc::channel(MOST_QUEUED_MESSAGES);
        tokio::task::spawn_local(Self::listen(Rc::downgrade(self), messages));
        let connection = self.connector(sender).open().await?;
        self.refresh(&connection).await?;
        self.instructions.replace(connection.instructions());
        connection.subscribe();
        Ok(connection)
    }

    fn connector(&self, messages: mpsc::Sender<ServerMessage>) -> Connector<'_> {
        Connector {
            config: &self.config,
            settings: &self.context.settings,
            handler: Handler { messages },
            stderr: &self.stderr,
            uses_login: true,
        }
    }

    /// How it refuses a client with no tokens, which says where to log in and for what.
    pub async fn challenge(&self) -> Option<String> {
        let (sender, _messages) = mpsc::channel(1);
        let connector = Connector { uses_login: false, ..self.connector(sender) };
        let opened = tokio::time::timeout(START_LIMIT, connector.open()).await.ok()?;
        let Err(McpError::NeedsLogin { challenge, .. }) = opened else { return None };
        Some(challenge)
    }

    /// Makes a failure to start fit to be shown: one line, with no secret in it.
    fn explain(&self, error: McpError) -> McpError {
        let McpError::Failed(cause) = error else { return error };
        McpError::Failed(text::one_line(&self.context.settings.secrets.hide(&cause), 300))
    }

    async fn refresh(&self, connection: &Connection) -> Result<(), McpError> {
        let mut catalog = connection.catalog(&self.config.name).await?;
        catalog.tools.retain(|tool| self.config.enables(&tool.own_name));
        self.tools.replace(catalog.tools);
        self.prompts.replace(catalog.prompts);
        self.resources.replace(catalog.resources);
        Ok(())
    }

    /// Ends with the connection, and does not keep the server alive.
    async fn listen(server: Weak<Self>, mut messages: mpsc::Receiver<ServerMessage>) {
        while let Some(message) = messages.recv().await
            && let Some(server) = server.upgrade()
        {
            server.handle(message).await;
        }
    }

    async fn handle(&self, message: ServerMessage) {
        match message {
            ServerMessage::Progress(line) => {
                self.progress.replace(line);
                self.activity.notify_waiters();
            }
            ServerMessage::ListChanged => {
                let _listing = self.listing.lock().await;
                let Some(connection) = self.connection.lock().await.clone() else { return };
                let refresh = tokio::time::timeout(START_LIMIT, self.refresh(&connection));
                if let Some(refreshed) = refresh.await.log_err() {
                    refreshed.log_err();
                }
                self.context.announce_change();
            }
            ServerMessage::Ask(form, reply_to) => {
                self.is_asking.set(true);
                let reply = form_dialog::ask(&self.context.ui, &self.config.name, &form).await;
                reply_to.send(reply).log_err();
                self.is_asking.set(false);
                self.activity.notify_waiters();
            }
        }
    }

    /// Calls a tool by the server's own name for it. Dropping the future tells the server to stop.
    pub async fn call_tool(
        self: &Rc<Self>,
        name: &str,
        arguments: Map<String, Value>,
        on_progress: impl Fn(&str),
    ) -> Result<CallResult, McpError> {
        let connection = self.connected().await?;
        self.wait_for(connection.call_tool(name, arguments), &connection, on_progress).await
    }

    /// Waits a little for lists that are being fetched, since a call may have added a tool.
    pub async fn wait_for_lists(&self) {
        tokio::time::timeout(LISTING_PATIENCE, self.listing.lock()).await.log_err();
    }

    /// Fills in a prompt, and returns what its messages say, in order and whatever their roles.
    pub async fn get_prompt(
        self: &Rc<Self>,
        prompt: &Prompt,
        arguments: Map<String, Value>,
    ) -> Result<Vec<Content>, McpError> {
        let connection = self.connected().await?;
        self.wait_for(connection.get_prompt(&prompt.name, arguments), &connection, |_| {}).await
    }

    pub async fn read_resource(self: &Rc<Self>, uri: &str) -> Result<Vec<Content>, McpError> {
        let connection = self.connected().await?;
        self.wait_for(connection.read_resource(uri), &connection, |_| {}).await
    }

    /// The time limit starts over with each sign of progress, and waits for the user.
    async fn wait_for<T>(
        &self,
        request: impl Future<Output = Result<T, McpError>>,
        connection: &Connection,
        on_progress: impl Fn(&str),
    ) -> Result<T, McpError> {
        let limit = self.config.timeout.unwrap_or(self.context.settings.command_timeout);
        let mut request = std::pin::pin!(request);
        let answer = loop {
            tokio::select! {
                answer = &mut request => break answer,
                () = self.activity.notified() => on_progress(&self.progress.take()),
                () = tokio::time::sleep(limit) => if !self.is_asking.get() {
                    return Err(McpError::TimedOut(limit));
                },
            }
        };
        if let Err(error) = &answer
            && connection.is_closed()
        {
            self.state.replace(State::Failed(error.for_user()));
        }
        answer
    }

    /// What its tools would add to every request.
    pub fn tokens(&self) -> u64 {
        self.tools.borrow().iter().map(|tool| text::tokens(&json!(tool.spec).to_string())).sum()
    }

    /// Its state, for the user.
    pub fn condition(&self) -> String {
        match &*self.state.borrow() {
            State::Starting => t!("mcp.starting"),
            State::Ready => t!(
                "mcp.ready",
                count = self.tools.borrow().len(),
                tokens = text::count(self.tokens())
            ),
            State::Failed(cause) | State::Incomplete(cause) => text::one_line(cause, 300),
            State::NeedsLogin => {
                t!("mcp.needs_login", name = text::shell_word(&self.config.name))
            }
            State::Disabled => t!("mcp.disabled"),
            State::Untrusted => t!("mcp.untrusted"),
        }
    }
}
