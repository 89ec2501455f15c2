//! One server over time: starting it, what it offers, and starting it again after a crash.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{Mutex, Notify, mpsc};

use super::config::Config;
use super::connection::{Connection, Method, Trouble, Unasked};
use super::schema::{self, Fitness};
use super::{Context, form};
use crate::protocol::ToolSpec;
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

#[derive(Clone)]
pub struct Tool {
    pub spec: ToolSpec,
    pub own_name: String,
    pub read_only: bool,
    pub fitness: Fitness,
}

pub struct Server {
    pub config: Config,
    pub state: RefCell<State>,
    pub stderr: Rc<RefCell<String>>,
    pub tools: RefCell<Vec<Tool>>,
    pub prompts: RefCell<Vec<Value>>,
    pub resources: RefCell<Vec<String>>,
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
                    t!("mcp.failed", server = server.config.name, cause = cause),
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

    async fn connected(self: &Rc<Self>) -> Result<Rc<Connection>, String> {
        let mut slot = self.connection.lock().await;
        if let Some(live) = slot.take().filter(|connection| !connection.is_closed()) {
            return Ok(slot.insert(live).clone());
        }
        let (sender, unasked) = mpsc::channel(64);
        tokio::task::spawn_local(Self::listen(Rc::downgrade(self), unasked));
        let open = async {
            let connection =
                Connection::open(&self.config.launch, &self.context.settings, sender, &self.stderr)
                    .await?;
            self.refresh(&connection).await.map(|()| Rc::new(connection))
        };
        let late = |_| Err(Trouble { message: t!("provider.silent"), challenge: None });
        let opened = tokio::time::timeout(STARTING, open).await.unwrap_or_else(late);
        self.state.replace(match &opened {
            Ok(_) => State::Ready,
            Err(Trouble { challenge: Some(challenge), .. }) => State::NeedsLogin(challenge.clone()),
            Err(trouble) => {
                let cause = self.context.settings.secrets.hide(&trouble.message);
                State::Failed(if self.config.claims_sse {
                    t!("mcp.sse", cause = text::one_line(&cause, 100))
                } else {
                    cause.into_owned()
                })
            }
        });
        self.context.changed.send_replace(());
        opened.map(|connection| slot.insert(connection).clone()).map_err(|_| self.condition())
    }

    async fn refresh(&self, connection: &Connection) -> Result<(), Trouble> {
        let [tools, prompts, resources] =
            connection.lists().await?.map(|list| list.as_array().cloned().unwrap_or_default());
        let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let tool = |tool: &Value| {
            let (parameters, fitness) = schema::repair(&tool["inputSchema"]);
            let name = schema::tool_name(&self.config.name, &word(&tool["name"]));
            let spec = ToolSpec { name, description: word(&tool["description"]), parameters };
            Tool {
                spec,
                own_name: word(&tool["name"]),
                read_only: tool["annotations"]["readOnlyHint"] == true,
                fitness,
            }
        };
        let mut tools: Vec<Tool> = tools.iter().map(tool).collect();
        tools.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        tools.dedup_by(|a, b| a.spec.name == b.spec.name);
        self.tools.replace(tools);
        self.prompts.replace(prompts);
        self.resources.replace(resources.iter().map(|resource| word(&resource["uri"])).collect());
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

    /// The time limit starts over with each sign of progress, and waits for the user.
    pub async fn request(
        self: &Rc<Self>,
        method: Method,
        parameters: Value,
        on_progress: impl Fn(&str),
    ) -> Result<Value, String> {
        let connection = self.connected().await?;
        let patience = self.config.timeout.unwrap_or(self.context.settings.command_timeout);
        let mut request = std::pin::pin!(connection.request(method, parameters));
        loop {
            tokio::select! {
                answer = &mut request => return answer.map_err(|trouble| {
                    if connection.is_closed() {
                        self.state.replace(State::Failed(trouble.message.clone()));
                    }
                    trouble.message.trim_start_matches("Mcp error: ").to_owned()
                }),
                () = self.progress.1.notified() => on_progress(&self.progress.0.take()),
                () = tokio::time::sleep(patience) => if !self.is_asking.get() {
                    return Err(t!("mcp.timed_out", seconds = patience.as_secs_f64()));
                },
            }
        }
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
