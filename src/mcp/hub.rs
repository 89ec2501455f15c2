//! All the servers of a session: starting and stopping them together.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;

use super::config::Config;
use super::context::Context;
use super::roster::Roster;
use super::server::{Server, State};
use crate::config::{Layers, Settings};
use crate::protocol::Result;
use crate::ui::Ui;

/// The servers that are configured, including those that are off.
pub struct Hub {
    servers: RefCell<Vec<Rc<Server>>>,
    /// `None` if it never has any.
    roster: Option<Roster>,
    context: Rc<Context>,
}

impl Hub {
    /// Asks about a project's servers, and starts none. `given` come from the front end.
    pub async fn load(
        layers: &Layers,
        settings: &Settings,
        ui: &Arc<Ui>,
        given: Vec<Config>,
    ) -> Result<Self> {
        let context = Rc::new(Context::new(settings, ui.clone()));
        let (roster, servers) = Roster::load(layers, given, &context).await?;
        Ok(Self { servers: RefCell::new(servers), roster: Some(roster), context })
    }

    /// A hub with no servers.
    pub fn none(settings: &Settings, ui: &Arc<Ui>) -> Self {
        let context = Rc::new(Context::new(settings, ui.clone()));
        Self { servers: RefCell::default(), roster: None, context }
    }

    /// A hub with only these servers, which are started.
    pub fn start_beside(&self, configs: Vec<Config>) -> Self {
        let new = |config| Server::new(config, State::Starting, self.context.clone());
        let hub = self.holding(configs.into_iter().map(new).collect());
        hub.start();
        hub
    }

    /// A hub with the servers of both. Of two with one name, the other's stands.
    pub fn joined(&self, other: &Self) -> Self {
        let mut servers = self.servers();
        servers.retain(|server| other.named(&server.config.name).is_none());
        self.holding([servers, other.servers()].concat())
    }

    fn holding(&self, mut servers: Vec<Rc<Server>>) -> Self {
        servers.sort_by(|one, other| one.config.name.cmp(&other.config.name));
        Self { servers: RefCell::new(servers), roster: None, context: self.context.clone() }
    }

    /// Sorted by name.
    pub fn servers(&self) -> Vec<Rc<Server>> {
        self.servers.borrow().clone()
    }

    /// Starts the servers in the background.
    pub fn start(&self) {
        for server in self.starting() {
            server.start();
        }
    }

    /// Reads the files again. A server whose entry has not changed runs on, unless it is the one
    /// to restart.
    pub async fn reload(&self, restart: Option<&str>) -> Result<()> {
        let Some(roster) = &self.roster else { return Ok(()) };
        let mut kept = self.servers();
        kept.retain(|server| Some(server.config.name.as_str()) != restart);
        let now = roster.reload(&kept).await?;
        let before = self.servers.replace(now.clone());
        join_all(not_among(&before, &now).map(|server| server.stop())).await;
        for server in not_among(&now, &before) {
            server.start();
        }
        self.context.announce_change();
        Ok(())
    }

    pub fn starting(&self) -> Vec<Rc<Server>> {
        let mut servers = self.servers();
        servers.retain(|server| *server.state.borrow() == State::Starting);
        servers
    }

    /// Counts up whenever a server's state or lists change.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.context.changed.subscribe()
    }

    /// Waits until no server is starting, the time is up or the user interrupts.
    pub async fn settle(&self, patience: Duration) {
        let mut changes = self.changes();
        let settled = changes.wait_for(|_| self.starting().is_empty());
        let settled_or_late = tokio::time::timeout(patience, settled);
        self.context.ui.until_interrupted(settled_or_late).await;
    }

    pub fn named(&self, name: &str) -> Option<Rc<Server>> {
        self.servers.borrow().iter().find(|server| server.config.name == name).cloned()
    }

    pub async fn stop(&self) {
        join_all(self.servers().iter().map(|server| server.stop())).await;
    }
}

fn not_among<'a>(
    servers: &'a [Rc<Server>],
    others: &'a [Rc<Server>],
) -> impl Iterator<Item = &'a Rc<Server>> {
    servers.iter().filter(|server| !others.iter().any(|other| Rc::ptr_eq(server, other)))
}
