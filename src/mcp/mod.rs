//! The MCP client: the session's servers, which start side by side behind the first frame.

mod catalog;
pub mod config;
mod connection;
mod content;
mod error;
mod form;
pub mod oauth;
mod schema;
mod server;

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;

pub use catalog::{Prompt, PromptArgument, Tool};
use config::Config;
pub use content::{CallResult, Content};
pub use error::McpError;
pub use schema::Fitness;
pub use server::{Server, State};

use crate::config::{Layers, Settings};
use crate::journal::Desk;
use crate::protocol::{Detail, Question, Result};
use crate::text::t;

struct Context {
    desk: Rc<Desk>,
    settings: Settings,
    changed: watch::Sender<()>,
}

pub struct Hub {
    pub servers: Vec<Rc<Server>>,
    context: Rc<Context>,
}

impl Hub {
    /// Asks about a project's servers, and starts none. `given` come from the front end.
    pub async fn load(
        layers: &Layers,
        settings: &Settings,
        desk: &Rc<Desk>,
        given: Vec<Config>,
    ) -> Result<Self> {
        let mut found: Vec<(Config, State)> =
            given.into_iter().map(|config| (config, State::Starting)).collect();
        for file in config::load(layers) {
            file.problems.into_iter().for_each(|problem| desk.tell("mcp_config", problem.message));
            let mut state = State::Starting;
            if let Some((trust, servers)) = file.trust.filter(|_| !layers.flags.trust) {
                let question = Question::new(t!("trust.mcp_title"))
                    .detail(Detail::Text(t!("trust.mcp", path = file.path.display())));
                if !desk.agree(&trust, question.detail(Detail::Command(servers))).await? {
                    desk.tell("untrusted", t!("trust.mcp_unused", path = file.path.display()));
                    state = State::Untrusted;
                }
            }
            found.extend(file.servers.into_iter().map(|config| {
                let state = if config.disabled { State::Disabled } else { state.clone() };
                (config, state)
            }));
        }
        // Of two with one name the first stands, unless it is disabled or not trusted.
        found.sort_by_key(|(config, state)| (config.name.clone(), *state != State::Starting));
        found.dedup_by(|later, first| later.0.name == first.0.name);
        let context = Rc::new(Context {
            desk: desk.clone(),
            settings: settings.clone(),
            changed: watch::Sender::new(()),
        });
        Ok(Self {
            servers: found
                .into_iter()
                .map(|(config, state)| Server::new(config, state, context.clone()))
                .collect(),
            context,
        })
    }

    pub fn none(settings: &Settings, desk: &Rc<Desk>) -> Self {
        Self {
            servers: Vec::new(),
            context: Rc::new(Context {
                desk: desk.clone(),
                settings: settings.clone(),
                changed: watch::Sender::new(()),
            }),
        }
    }

    pub fn start(&self) {
        self.starting().for_each(Server::start);
    }

    pub fn starting(&self) -> impl Iterator<Item = &Rc<Server>> {
        self.servers.iter().filter(|server| *server.state.borrow() == State::Starting)
    }

    /// Ticks whenever a server's state or lists change.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.context.changed.subscribe()
    }

    /// Waits until no server is starting, for at most this long.
    pub async fn settle(&self, patience: Duration) {
        let mut changes = self.changes();
        let settled =
            tokio::time::timeout(patience, changes.wait_for(|()| self.starting().next().is_none()));
        self.context.desk.cancel().run_until_cancelled(settled).await;
    }

    pub fn named(&self, name: &str) -> Option<&Rc<Server>> {
        self.servers.iter().find(|server| server.config.name == name)
    }

    pub async fn stop(&self) {
        join_all(self.servers.iter().map(|server| server.stop())).await;
    }
}
