//! One server over time: starting it, what it offers, and starting it again after a crash.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::sync::{Mutex, Notify, mpsc};

use super::catalog::{Prompt, Resource, Tool};
use super::config::Config;
use super::connection::{Connection, Unasked};
use super::content::{CallResult, Content};
use super::error::McpError;
use super::{Context, form};
use crate::text::{self, t};

/// `npx` may have to download the server first.
const STARTING: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Starting,
    Ready,
    Failed(String),
    NeedsLogin(String),
    Disabled,
    Untrusted,
}

pub struct Server {
    pub config: Config,
    pub state: RefCell<State>,
    pub stderr: Rc<RefCell<String>>,
    pub tools: RefCell<Vec<Tool>>,
    pub prompts: RefCell<Vec<Prompt>>,
    pub resources: RefCell<Vec<Resource>>,
    context: Rc<Context>,
    connection: Mutex<Option<Rc<Connection>>>,
    progress: (RefCell<String>, Notify),
    is_asking: Cell<bool>,
}

impl Server {
    pub(super) fn new(config: Config, state: State, context: Rc<Context>) -> Rc<Self> {
        let (stderr, tools, prompts, resources, connection, progress, is_asking) =
            Default::default();
        Rc::new(Self {
            config,
            state: state.into(),
            context,
            stderr,
            tools,
            prompts,
            resources,
            connection,
            progress,
            is_asking,
        })
    }

    /// A project's disabled server has not been trusted either.
    pub fn is_off(&self) -> bool {
        matches!(*self.state.borrow(), State::Disabled | State::Untrusted)
    }

    /// Returns at once.
    pub fn start(self: &Rc<Self>) {
        if self.is_off() {
            return;
        }
        let is_restart = self.state.replace(State::Starting) != State::Starting;
        let server = self.clone();
        tokio::task::spawn_local(async move {
            let restart = async {
                if is_restart {
                    server.stop().await;
                }
                server.connected().await.err()
            };
            if let Some(Some(cause)) =
                server.context.desk.closing.run_until_cancelled(restart).await
            {
                server.context.desk.tell(
                    "mcp_failed",
                    t!("mcp.failed", server = server.config.name, cause = cause.for_user()),
                );
            }
        });
    }

    pub(super) async fn stop(&self) {
        let connection = self.connection.lock().await.take();
        if let Some(connection) = connection {
            connection.close().await;
        }
    }

    async fn connected(self: &Rc<Self>) -> Result<Rc<Connection>, McpError> {
        let mut slot = self.connection.lock().await;
        if let Some(live) = slot.take().filter(|connection| !connection.is_closed()) {
            return Ok(slot.insert(live).clone());
        }
        let (sender, unasked) = mpsc::channel(64);
        tokio::task::spawn_local(Self::listen(Rc::downgrade(self), unasked));
        let open = async {
            let connection =
                Connection::open(&self.config, &self.context.settings, sender, &self.stderr)
                    .await?;
            self.refresh(&connection).await.map(|()| Rc::new(connection))
        };
        let opened = match tokio::time::timeout(STARTING, open).await {
            Ok(opened) => opened.map_err(|error| self.explain(error)),
            Err(_) => Err(self.explain(McpError::StartTimedOut)),
        };
        self.state.replace(match &opened {
            Ok(_) => State::Ready,
            Err(McpError::NeedsLogin { challenge, .. }) => State::NeedsLogin(challenge.clone()),
            Err(error) => State::Failed(error.for_user()),
        });
        self.context.changed.send_replace(());
        Ok(slot.insert(opened?).clone())
    }

    /// Makes a failure to start fit to be shown: one line, with no secret in it.
    fn explain(&self, error: McpError) -> McpError {
        let cause = match error {
            McpError::Failed(cause) => cause,
            McpError::StartTimedOut if self.config.claims_sse => error.for_model(),
            other => return other,
        };
        let cause = self.context.settings.secrets.hide(&cause);
        if self.config.claims_sse {
            McpError::FailedOverSse(text::one_line(&cause, 100))
        } else {
            McpError::Failed(text::one_line(&cause, 300))
        }
    }

    async fn refresh(&self, connection: &Connection) -> Result<(), McpError> {
        let catalog = connection.catalog(&self.config.name).await?;
        self.tools.replace(catalog.tools);
        self.prompts.replace(catalog.prompts);
        self.resources.replace(catalog.resources);
        Ok(())
    }

    async fn listen(server: Weak<Self>, mut unasked: mpsc::Receiver<Unasked>) {
        while let Some(message) = unasked.recv().await
            && let Some(server) = server.upgrade()
        {
            match message {
                Unasked::Progress(line) => {
                    server.progress.0.replace(line);
                    server.progress.1.notify_waiters();
                }
                Unasked::ListChanged => {
                    let connection = server.connection.lock().await.clone();
                    if let Some(connection) = connection {
                        _ = tokio::time::timeout(STARTING, server.refresh(&connection)).await;
                        server.context.changed.send_replace(());
                    }
                }
                Unasked::Elicit(request, answer) => {
                    server.is_asking.set(true);
                    _ = answer.send(
                        form::elicit(&server.context.desk, &server.config.name, &request).await,
                    );
                    server.is_asking.set(false);
                    server.progress.1.notify_waiters();
                }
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
                () = self.progress.1.notified() => on_progress(&self.progress.0.take()),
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
            State::Failed(cause) => text::one_line(cause, 300),
            State::NeedsLogin(_) => {
                t!("mcp.needs_login", name = text::shell_word(&self.config.name))
            }
            State::Disabled => t!("mcp.disabled"),
            State::Untrusted => t!("mcp.untrusted"),
        }
    }
}
