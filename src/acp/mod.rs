//! `elpis acp`: an Agent Client Protocol server on stdio, for editors.

mod permission;
mod thread;
mod updates;

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, LocalSet};

use crate::config::{Flags, Layers};
use crate::protocol::Result;
use crate::protocol::rpc::{Error, Incoming, Link};
use crate::session::{Editor, Handle, Opening, Which};
use crate::sys::console::Endings;
use crate::text;

struct Server {
    link: Rc<Link>,
    flags: Flags,
    /// What the editor says about a session goes to that session's task.
    sessions: HashMap<String, mpsc::UnboundedSender<Incoming>>,
    tasks: JoinSet<()>,
}

pub async fn run(flags: Flags) -> Result<()> {
    let mut endings = Endings::listen()?;
    let serve = async {
        let (link, mut inbox) =
            Link::connect(tokio::io::stdin(), tokio::io::stdout(), |link, id, error| {
                link.respond(id, Err(error))
            });
        let mut server = Server { link, flags, sessions: HashMap::new(), tasks: JoinSet::new() };
        while let Some(message) =
            tokio::select! { message = inbox.recv() => message, _ = endings.next() => None }
        {
            let id = message.id.clone();
            if let (Some(outcome), Some(id)) = (server.take(message).transpose(), id) {
                server.link.respond(id, outcome);
            }
        }
        drop(server.sessions);
        server.tasks.join_all().await;
        server.link.close().await;
    };
    LocalSet::new().run_until(serve).await;
    Ok(())
}

impl Server {
    /// `None` if a session will answer.
    fn take(&mut self, message: Incoming) -> Result<Option<Value>, Error> {
        let named = message.parameters["sessionId"].as_str().unwrap_or_default().to_owned();
        match message.method.as_str() {
            "initialize" => Ok(Some(json!({
                "protocolVersion": 1,
                "agentInfo": {"name": "elpis", "version": env!("CARGO_PKG_VERSION")},
                "agentCapabilities": {
                    "loadSession": true,
                    "promptCapabilities": {"embeddedContext": true, "image": true},
                    "mcpCapabilities": {"http": true},
                    "sessionCapabilities": {"list": {}},
                },
                "authMethods": [],
            }))),
            "authenticate" => Ok(Some(json!({}))),
            "session/list" => self.list(&message.parameters).map(Some),
            "session/new" => self.open(text::random_id(16), Which::New, message).map(|()| None),
            "session/load" => {
                self.open(named.clone(), Which::Existing(Some(named)), message).map(|()| None)
            }
            "session/prompt" | "session/cancel" | "session/set_mode" => {
                let sent = self.sessions.get(&named).and_then(|session| session.send(message).ok());
                sent.map(|()| None).ok_or_else(|| {
                    Error::new(Error::BAD_PARAMETERS, format!("No open session {named:?}"))
                })
            }
            unknown => Err(Error::new(Error::NO_METHOD, format!("No method {unknown:?}"))),
        }
    }

    fn layers(&self, parameters: &Value) -> Result<Layers, Error> {
        let workspace = parameters["cwd"].as_str().map(Into::into).or(self.flags.workspace.clone());
        Layers::load(Flags { workspace, ..self.flags.clone() })
            .map_err(|failure| Error::new(Error::BAD_PARAMETERS, failure))
    }

    fn list(&self, parameters: &Value) -> Result<Value, Error> {
        let layers = self.layers(parameters)?;
        let sessions = crate::session::list(&layers).map_err(|failure| Error::new(Error::FAILED, failure))?.into_iter().map(|session| {
            let updated = jiff::Timestamp::from_millisecond(session.updated).unwrap_or_default().to_string();
            json!({"sessionId": session.id, "cwd": layers.workspace.to_string_lossy(), "title": session.title, "updatedAt": updated})
        });
        Ok(json!({"sessions": Vec::from_iter(sessions)}))
    }

    fn open(&mut self, id: String, which: Which, request: Incoming) -> Result<(), Error> {
        let layers = self.layers(&request.parameters)?;
        let servers = request.parameters["mcpServers"]
            .as_array()
            .into_iter()
            .flatten()
            .map(server_entry)
            .collect();
        let (workspace, (sender, inbox)) = (layers.workspace.clone(), mpsc::unbounded_channel());
        let opening = Opening {
            layers,
            which,
            attended: true,
            editor: Some(Editor { id: id.clone(), servers }),
        };
        // One that is loaded again has to let go of its log first.
        let (earlier, link) = (self.sessions.insert(id.clone(), sender), self.link.clone());
        self.tasks.spawn_local(async move {
            if let Some(earlier) = earlier {
                _ = earlier.send(Incoming {
                    id: None,
                    method: thread::CLOSE.to_owned(),
                    parameters: Value::Null,
                });
                earlier.closed().await;
            }
            thread::Thread::new(id, link, Handle::open(opening, None), workspace, request.id)
                .run(inbox)
                .await;
        });
        Ok(())
    }
}

/// The editor's description of an MCP server, as `mcp.json` would have it.
fn server_entry(given: &Value) -> (String, Value) {
    let pairs = |list: &Value| -> serde_json::Map<String, Value> {
        list.as_array()
            .into_iter()
            .flatten()
            .filter_map(|pair| Some((pair["name"].as_str()?.to_owned(), pair["value"].clone())))
            .collect()
    };
    let entry = json!({"command": given["command"], "args": given["args"], "env": pairs(&given["env"]), "url": given["url"], "headers": pairs(&given["headers"])});
    (given["name"].as_str().unwrap_or("editor").to_owned(), entry)
}
