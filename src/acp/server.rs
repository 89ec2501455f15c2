//! The editor's requests: each is answered here, or passed to the thread of its session.

use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{JoinSet, LocalSet};

use super::auth;
use super::lease::Lease;
use super::thread::{Order, Start, Thread};
use crate::config::{Flags, Layers};
use crate::protocol::Result;
use crate::session::Editor;
use crate::session::listing::{self, Located};
use crate::sys::console::Signals;
use crate::text;
use crate::wire::acp::{
    AUTHENTICATE, AgentCapabilities, Cancel, CloseSession, Empty, Implementation, Initialize,
    Initialized, ListSessions, LoadSession, McpCapabilities, McpServer, NamedValue, NewSession,
    PROTOCOL_VERSION, Prompt, PromptCapabilities, ResumeSession, SessionCapabilities, SessionInfo,
    SessionList, SetConfigOption, SetMode,
};
use crate::wire::rpc::{Error, Id, Link, Method, Request};

/// The sessions that were used last stay open, and the others only while they have work.
const KEPT_OPEN: usize = 8;
const OPENED_AT_ONCE: usize = 4;

struct Server {
    link: Rc<Link>,
    flags: Flags,
    /// The one that was used last comes first.
    threads: Vec<Line>,
    tasks: JoinSet<()>,
    openings: Arc<Semaphore>,
}

/// The way to one session's thread.
struct Line {
    session_id: String,
    orders: mpsc::UnboundedSender<Order>,
}

/// Serves until the editor closes our input, or a signal ends us.
pub async fn run(flags: Flags) -> Result<()> {
    let signals = Signals::listen()?;
    LocalSet::new().run_until(serve(flags, signals)).await;
    Ok(())
}

async fn serve(flags: Flags, mut signals: Signals) {
    let (link, mut inbox) = Link::connect(tokio::io::stdin(), tokio::io::stdout(), Link::fail);
    let openings = Arc::new(Semaphore::new(OPENED_AT_ONCE));
    let mut server = Server { link, flags, threads: Vec::new(), tasks: JoinSet::new(), openings };
    loop {
        let request = tokio::select! {
            request = inbox.recv() => request,
            _ = signals.next() => None,
        };
        let Some(request) = request else { break };
        if let Err(error) = server.handle(&request) {
            server.link.refuse(&request, error);
        }
    }
    drop(server.threads);
    server.tasks.join_all().await;
    server.link.close().await;
}

impl Server {
    fn handle(&mut self, request: &Request) -> Result<(), Error> {
        let id = request.id.clone();
        match request.method.as_str() {
            Initialize::NAME => self.respond(id, introduction()),
            AUTHENTICATE => {
                // Each reads the settings again when it is next needed.
                self.let_go_all_but(0);
                self.respond(id, Empty {});
            }
            ListSessions::NAME => self.respond(id, self.list(request.parse()?)?),
            NewSession::NAME => self.open(id, text::random_id(16), Start::New, request.parse()?)?,
            LoadSession::NAME => {
                let LoadSession { session_id, setup } = request.parse()?;
                self.open(id, session_id, Start::Load, setup)?;
            }
            ResumeSession::NAME => {
                let ResumeSession(LoadSession { session_id, setup }) = request.parse()?;
                self.open(id, session_id, Start::Resume, setup)?;
            }
            CloseSession::NAME => {
                let CloseSession { session_id } = request.parse()?;
                self.pass_on(&session_id, Order::Close { request: id })?;
            }
            Prompt::NAME => {
                let Prompt { session_id, prompt } = request.parse()?;
                self.pass_on(&session_id, Order::Prompt { request: id, blocks: prompt })?;
                if let Some(line) = self.take_line(&session_id) {
                    self.put_first(line);
                }
            }
            SetMode::NAME => {
                let SetMode { session_id, mode_id } = request.parse()?;
                self.pass_on(&session_id, Order::SetMode { request: id, mode_id })?;
            }
            SetConfigOption::NAME => {
                let SetConfigOption { session_id, config_id, value } = request.parse()?;
                self.pass_on(&session_id, Order::Choose { request: id, menu: config_id, value })?;
            }
            Cancel::NAME => {
                let Cancel { session_id } = request.parse()?;
                self.pass_on(&session_id, Order::Cancel)?;
            }
            unknown => return Err(Error::new(Error::NO_METHOD, format!("No method {unknown:?}"))),
        }
        Ok(())
    }

    fn respond(&self, request: Option<Id>, result: impl Serialize) {
        if let Some(request) = request {
            self.link.respond(request, result);
        }
    }

    fn pass_on(&self, session_id: &str, order: Order) -> Result<(), Error> {
        if let Some(line) = self.threads.iter().find(|line| line.session_id == session_id)
            && line.orders.send(order).is_ok()
        {
            return Ok(());
        }
        Err(Error::new(Error::BAD_PARAMETERS, format!("No open session {session_id:?}")))
    }

    fn take_line(&mut self, session_id: &str) -> Option<Line> {
        let at = self.threads.iter().position(|line| line.session_id == session_id)?;
        Some(self.threads.remove(at))
    }

    /// Makes this the thread that was used last, and forgets those that have ended.
    fn put_first(&mut self, line: Line) {
        self.threads.retain(|line| !line.orders.is_closed());
        while self.tasks.try_join_next().is_some() {}
        self.threads.insert(0, line);
        self.let_go_all_but(KEPT_OPEN);
    }

    fn let_go_all_but(&self, latest: usize) {
        for line in self.threads.iter().skip(latest) {
            // A thread that has ended holds nothing.
            _ = line.orders.send(Order::LetGo);
        }
    }

    fn flags_in(&self, cwd: Option<String>) -> Flags {
        let mut flags = self.flags.clone();
        if let Some(cwd) = cwd {
            flags.workspace = Some(cwd.into());
        }
        flags
    }

    fn list(&self, wanted: ListSessions) -> Result<SessionList, Error> {
        let layers = load(self.flags_in(wanted.cwd.clone()))?;
        let stored = match wanted.cwd {
            Some(_) => listing::of_workspace(&layers),
            None => listing::of_all_projects(&layers),
        };
        let stored = stored.map_err(|failure| Error::new(Error::FAILED, failure))?;
        let mut sessions = Vec::new();
        for Located { session, folder } in stored {
            let updated = jiff::Timestamp::from_millisecond(session.updated).unwrap_or_default();
            sessions.push(SessionInfo {
                session_id: session.id,
                cwd: folder.to_string_lossy().into_owned(),
                title: session.title,
                updated_at: updated.to_string(),
            });
        }
        Ok(SessionList { sessions })
    }

    /// The session's thread answers the request, once the session has opened.
    fn open(
        &mut self,
        request: Option<Id>,
        session_id: String,
        start: Start,
        setup: NewSession,
    ) -> Result<(), Error> {
        let flags = self.flags_in(setup.cwd);
        let workspace = load(flags.clone())?.workspace;
        let servers = setup.mcp_servers.into_iter().map(server_entry).collect();
        let editor = Editor { id: session_id.clone(), servers, controls: Arc::default() };
        let lease = Lease::new(flags, editor, start != Start::New, self.openings.clone());
        let (orders, inbox) = mpsc::unbounded_channel();
        let earlier = self.take_line(&session_id);
        self.put_first(Line { session_id: session_id.clone(), orders });
        let thread = Thread::new(session_id, self.link.clone(), lease, workspace, request, start);
        self.tasks.spawn_local(async move {
            // A session that is loaded again has to let go of its log first.
            if let Some(earlier) = earlier {
                _ = earlier.orders.send(Order::Close { request: None });
                earlier.orders.closed().await;
            }
            thread.run(inbox).await;
        });
        Ok(())
    }
}

fn load(flags: Flags) -> Result<Layers, Error> {
    Layers::load(flags).map_err(|failure| Error::new(Error::BAD_PARAMETERS, failure))
}

fn introduction() -> Initialized {
    Initialized {
        protocol_version: PROTOCOL_VERSION,
        agent_info: Implementation::ELPIS,
        agent_capabilities: AgentCapabilities {
            load_session: true,
            prompt_capabilities: PromptCapabilities { embedded_context: true, image: true },
            mcp_capabilities: McpCapabilities { http: true, sse: true },
            session_capabilities: SessionCapabilities {
                list: Some(Empty {}),
                resume: Some(Empty {}),
                close: Some(Empty {}),
            },
        },
        auth_methods: auth::methods(),
    }
}

/// The name of one of the editor's MCP servers, and its entry as `mcp.json` would have it.
fn server_entry(server: McpServer) -> (String, Value) {
    let by_name = |pairs: Vec<NamedValue>| -> Map<String, Value> {
        pairs.into_iter().map(|pair| (pair.name, pair.value.into())).collect()
    };
    let entry = json!({
        "command": server.command,
        "args": server.args,
        "env": by_name(server.env),
        "url": server.url,
        "headers": by_name(server.headers),
    });
    (server.name.unwrap_or_else(|| "editor".to_owned()), entry)
}
