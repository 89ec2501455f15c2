//! All the servers of a session: which are used, and starting and stopping them together.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;

use super::config::{self, Config, ConfigFile, Definition};
use super::context::Context;
use super::input_dialog::Answers;
use super::server::{Server, State};
use crate::config::{Layers, Settings};
use crate::protocol::{Detail, Question, Result};
use crate::sys::off_thread;
use crate::text::t;
use crate::ui::Ui;

/// The servers that are configured, sorted by name, including those that are off.
pub struct Hub {
    pub servers: Vec<Rc<Server>>,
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
        let mut hub = Self::none(settings, ui);
        for config in given {
            hub.add(config, State::Starting);
        }
        let own_settings = settings.clone();
        for file in off_thread(move || config::load(&own_settings)).await {
            for problem in &file.found.problems {
                ui.notify("mcp_config", problem.clone());
            }
            let is_trusted = layers.flags.trust || ask_trust(&file, &hub.context).await?;
            let mut answers = Answers::default();
            for definition in file.servers {
                let name = &definition.outline.name;
                if hub.servers.iter().any(|other| other.config.name == *name && !other.is_off()) {
                    continue;
                }
                let (config, state) = if definition.outline.disabled {
                    (definition.outline, State::Disabled)
                } else if is_trusted {
                    complete(definition, &file.found.path, &mut answers, layers, &hub.context).await
                } else {
                    (definition.outline, State::Untrusted)
                };
                hub.add(config, state);
            }
        }
        // Of two with one name the first stands, unless it is disabled or not trusted.
        hub.servers.sort_by_key(|server| (server.config.name.clone(), server.is_off()));
        hub.servers.dedup_by(|later, first| later.config.name == first.config.name);
        Ok(hub)
    }

    /// A hub with no servers.
    pub fn none(settings: &Settings, ui: &Arc<Ui>) -> Self {
        Self { servers: Vec::new(), context: Rc::new(Context::new(settings, ui.clone())) }
    }

    fn add(&mut self, config: Config, state: State) {
        self.servers.push(Server::new(config, state, self.context.clone()));
    }

    /// Starts the servers in the background.
    pub fn start(&self) {
        for server in self.starting() {
            server.start();
        }
    }

    pub fn starting(&self) -> impl Iterator<Item = &Rc<Server>> {
        self.servers.iter().filter(|server| *server.state.borrow() == State::Starting)
    }

    /// Counts up whenever a server's state or lists change.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.context.changed.subscribe()
    }

    /// Waits until no server is starting, the time is up or the user interrupts.
    pub async fn settle(&self, patience: Duration) {
        let mut changes = self.changes();
        let settled = changes.wait_for(|_| self.starting().next().is_none());
        let settled_or_late = tokio::time::timeout(patience, settled);
        self.context.ui.until_interrupted(settled_or_late).await;
    }

    pub fn named(&self, name: &str) -> Option<&Rc<Server>> {
        self.servers.iter().find(|server| server.config.name == name)
    }

    pub async fn stop(&self) {
        join_all(self.servers.iter().map(|server| server.stop())).await;
    }
}

/// Fills in a server's variables, and asks for the inputs that none stands in for.
async fn complete(
    definition: Definition,
    file: &Path,
    answers: &mut Answers,
    layers: &Layers,
    context: &Context,
) -> (Config, State) {
    let secrets = &context.settings.secrets;
    for input in definition.open_inputs(layers, secrets) {
        answers.ask(&context.ui, file, &definition.outline.name, input).await;
    }
    match definition.resolve(layers, secrets, &answers.values) {
        Ok(config) => (config, State::Starting),
        Err(cause) => {
            context.ui.notify("mcp_config", format!("{}: {cause}", definition.heading));
            (definition.outline, State::Incomplete(cause))
        }
    }
}

/// Whether the file's servers may start. Only a project's file needs the user's agreement.
async fn ask_trust(file: &ConfigFile, context: &Context) -> Result<bool> {
    let Some(request) = &file.trust else { return Ok(true) };
    let question = Question::new(t!("trust.mcp_title"))
        .detail(Detail::Text(t!("trust.mcp", path = file.found.path.display())))
        .detail(Detail::Command(request.servers.clone()));
    let agreed = context.ui.ask_trust(&request.trust, question).await?;
    if !agreed {
        context.ui.notify("untrusted", t!("trust.mcp_unused", path = file.found.path.display()));
    }
    Ok(agreed)
}
