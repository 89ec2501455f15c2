//! The editor's requests: each is answered here, or passed to the thread of its session.

use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, LocalSet};

use super::thread::{Order, Thread};
use crate::config::{Flags, Layers};
use crate::protocol::Result;
use crate::session::{self, Editor, Handle, Opening, Which};
use crate::sys::console::Signals;
use crate::text;
use crate::wire::acp::{
    AUTHENTICATE, AgentCapabilities, Cancel, Empty, Implementation, Initialize, Initialized,
    ListSessions, LoadSession, McpCapabilities, McpServer, NamedValue, NewSession,
    PROTOCOL_VERSION, Prompt, PromptCapabilities, SessionCapabilities, SessionInfo, SessionList,
    SetMode,
};
use crate::wire::rpc::{Error, Id, Link, Method, Request};

struct Server {
    link: Rc<Link>,
    flags: Flags,
    /// The way to each open session's thread, by the session's id.
    threads: HashMap<String, mpsc::UnboundedSender<Order>>,
    tasks: JoinSet<()>,
}

/// Serves until the editor closes our input, or a signal ends us.
pub async fn run(flags: Flags) -> Result<()> {
    let signals = Signals::listen()?;
    LocalSet::new().run_until(serve(flags, signals)).await;
    Ok(())
}

async fn serve(flags: Flags, mut signals: Signals) {
    let (link, mut inbox) = Link::connect(tokio::io::stdin(), tokio::io::stdout(), Link::fail);
    let mut server = Server { link, flags, threads: HashMap::new(), tasks: JoinSet::new() };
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
            AUTHENTICATE => self.respond(id, Empty {}),
            ListSessions::NAME => self.respond(id, self.list(request.parse()?)?),
            NewSession::NAME => self.open(id, text::random_id(16), Which::New, request.parse()?)?,
            LoadSession::NAME => {
                let LoadSession { session_id, setup } = request.parse()?;
                self.open(id, session_id.clone(), Which::Existing(Some(session_id)), setup)?;
            }
            Prompt::NAME => {
                let Prompt { session_id, prompt } = request.parse()?;
                self.pass_on(&session_id, Order::Prompt { request: id, blocks: prompt })?;
            }
            SetMode::NAME => {
                let SetMode { session_id, mode_id } = request.parse()?;
                self.pass_on(&session_id, Order::SetMode { request: id, mode_id })?;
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
        if let Some(thread) = self.threads.get(session_id)
            && thread.send(order).is_ok()
        {
            return Ok(());
        }
        Err(Error::new(Error::BAD_PARAMETERS, format!("No open session {session_id:?}")))
    }

    fn layers(&self, cwd: Option<String>) -> Result<Layers, Error> {
        let mut flags = self.flags.clone();
        if let Some(cwd) = cwd {
            flags.workspace = Some(cwd.into());
        }
        Layers::load(flags).map_err(|failure| Error::new(Error::BAD_PARAMETERS, failure))
    }

    fn list(&self, wanted: ListSessions) -> Result<SessionList, Error> {
        let layers = self.layers(wanted.cwd)?;
        let stored =
            session::list(&layers).map_err(|failure| Error::new(Error::FAILED, failure))?;
        let mut sessions = Vec::new();
        for session in stored {
            let updated = jiff::Timestamp::from_millisecond(session.updated).unwrap_or_default();
            sessions.push(SessionInfo {
                session_id: session.id,
                cwd: layers.workspace.to_string_lossy().into_owned(),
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
        which: Which,
        setup: NewSession,
    ) -> Result<(), Error> {
        let layers = self.layers(setup.cwd)?;
        let workspace = layers.workspace.clone();
        let servers = setup.mcp_servers.into_iter().map(server_entry).collect();
        let editor = Some(Editor { id: session_id.clone(), servers });
        let opening = Opening { layers, which, attended: true, editor };
        let (orders, inbox) = mpsc::unbounded_channel();
        let earlier = self.threads.insert(session_id.clone(), orders);
        let link = self.link.clone();
        self.tasks.spawn_local(async move {
            // A session that is loaded again has to let go of its log first.
            if let Some(earlier) = earlier {
                _ = earlier.send(Order::Close);
                earlier.closed().await;
            }
            let session = Handle::open(opening, None);
            Thread::new(session_id, link, session, workspace, request).run(inbox).await;
        });
        Ok(())
    }
}

fn introduction() -> Initialized {
    Initialized {
        protocol_version: PROTOCOL_VERSION,
        agent_info: Implementation::ELPIS,
        agent_capabilities: AgentCapabilities {
            load_session: true,
            prompt_capabilities: PromptCapabilities { embedded_context: true, image: true },
            mcp_capabilities: McpCapabilities { http: true, sse: true },
            session_capabilities: SessionCapabilities { list: Some(Empty {}), resume: None },
        },
        auth_methods: Vec::new(),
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
