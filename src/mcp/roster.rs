//! Which servers a session has: those of the front end, and those of the files that are trusted.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::config::{self, Config, ConfigFile, Definition};
use super::context::Context;
use super::input_dialog::Answers;
use super::server::{Server, State};
use crate::config::Layers;
use crate::protocol::{Detail, Question, Result};
use crate::sys::off_thread;
use crate::text::t;

/// What it takes to make the list of servers, at the start and again later.
pub struct Roster {
    layers: Layers,
    /// The front end's servers.
    given: Vec<Config>,
    /// What `--trust` covers: each file with its servers as they were at the start. The agent may
    /// have changed them since.
    trusted_by_flag: Vec<(PathBuf, String)>,
    context: Rc<Context>,
}

impl Roster {
    /// Gives the servers too, sorted by name and not started.
    pub async fn load(
        layers: &Layers,
        given: Vec<Config>,
        context: &Rc<Context>,
    ) -> Result<(Self, Vec<Rc<Server>>)> {
        let files = read_files(context).await;
        let mut trusted_by_flag = Vec::new();
        for file in &files {
            if layers.flags.trust
                && let Some(request) = &file.trust
            {
                trusted_by_flag.push((file.found.path.clone(), request.servers.clone()));
            }
        }
        let roster =
            Self { layers: layers.clone(), given, trusted_by_flag, context: context.clone() };
        let servers = roster.servers(files, &[]).await?;
        Ok((roster, servers))
    }

    /// Each of `kept` whose entry is still the same is among the result.
    pub async fn reload(&self, kept: &[Rc<Server>]) -> Result<Vec<Rc<Server>>> {
        self.servers(read_files(&self.context).await, kept).await
    }

    async fn servers(
        &self,
        files: Vec<ConfigFile>,
        kept: &[Rc<Server>],
    ) -> Result<Vec<Rc<Server>>> {
        let mut servers = Vec::new();
        for config in &self.given {
            let fresh = || self.server(config.clone(), State::Starting);
            servers.push(unchanged(kept, config).unwrap_or_else(fresh));
        }
        for file in files {
            for problem in &file.found.problems {
                self.context.ui.notify("mcp_config", problem.clone());
            }
            let is_trusted = self.ask_trust(&file).await?;
            let mut answers = Answers::default();
            for definition in file.servers {
                let name = &definition.outline.name;
                if servers.iter().any(|other| other.config.name == *name && !other.is_off()) {
                    continue;
                }
                servers.push(if definition.outline.disabled {
                    self.server(definition.outline, State::Disabled)
                } else if !is_trusted {
                    self.server(definition.outline, State::Untrusted)
                } else if let Some(server) = unchanged(kept, &definition.outline) {
                    server
                } else {
                    self.complete(definition, &file.found.path, &mut answers).await
                });
            }
        }
        // Of two with one name the first stands, unless it is off.
        servers.sort_by_key(|server| (server.config.name.clone(), server.is_off()));
        servers.dedup_by(|later, first| later.config.name == first.config.name);
        Ok(servers)
    }

    fn server(&self, config: Config, state: State) -> Rc<Server> {
        Server::new(config, state, self.context.clone())
    }

    /// Fills in a server's variables, and asks for the inputs that none stands in for.
    async fn complete(
        &self,
        definition: Definition,
        file: &Path,
        answers: &mut Answers,
    ) -> Rc<Server> {
        let ui = &self.context.ui;
        let secrets = &self.context.settings.secrets;
        for input in definition.open_inputs(&self.layers, secrets) {
            answers.ask(ui, file, &definition.outline.name, input).await;
        }
        match definition.resolve(&self.layers, secrets, &answers.values) {
            Ok(config) => self.server(config, State::Starting),
            Err(cause) => {
                ui.notify("mcp_config", format!("{}: {cause}", definition.heading));
                self.server(definition.outline, State::Incomplete(cause))
            }
        }
    }

    /// Whether the file's servers may start. Only a project's file needs the user's agreement.
    async fn ask_trust(&self, file: &ConfigFile) -> Result<bool> {
        let Some(request) = &file.trust else { return Ok(true) };
        let path = &file.found.path;
        if self.trusted_by_flag.contains(&(path.clone(), request.servers.clone())) {
            return Ok(true);
        }
        let question = Question::new(t!("trust.mcp_title"))
            .detail(Detail::Text(t!("trust.mcp", path = path.display())))
            .detail(Detail::Command(request.servers.clone()));
        let agreed = self.context.ui.ask_trust(&request.trust, question).await?;
        if !agreed {
            self.context.ui.notify("untrusted", t!("trust.mcp_unused", path = path.display()));
        }
        Ok(agreed)
    }
}

async fn read_files(context: &Context) -> Vec<ConfigFile> {
    let settings = context.settings.clone();
    off_thread(move || config::load(&settings)).await
}

/// The server that has this very entry, unless it has been waiting for trust.
fn unchanged(servers: &[Rc<Server>], config: &Config) -> Option<Rc<Server>> {
    let server = servers.iter().find(|server| server.config.name == config.name)?;
    let is_same = server.config.written == config.written;
    (is_same && *server.state.borrow() != State::Untrusted).then(|| server.clone())
}
