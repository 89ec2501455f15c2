//! `elpis mcp`: adding, removing and trying servers, and logging in to them.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::subcommand::McpCommand;
use crate::config::{Layers, Settings};
use crate::mcp::config::{self, Launch};
use crate::mcp::{Hub, McpError, State, oauth};
use crate::protocol::{Event, Failure, FailureKind, Result, Scope};
use crate::sys::console::{print_line, report};
use crate::text::t;
use crate::ui::Ui;

const PATIENCE: Duration = Duration::from_secs(30);

pub async fn run(command: McpCommand, layers: &Layers) -> Result<()> {
    let file = |scope| {
        if scope == Scope::User {
            layers.home.join("mcp.json")
        } else {
            config::project_file(&layers.workspace)
        }
    };
    match command {
        McpCommand::Add { server, scope, env, header, target } => {
            let is_url = target.len() == 1
                && (target[0].starts_with("http://") || target[0].starts_with("https://"));
            let entry = if is_url && env.is_empty() {
                json!({"type": "http", "url": target[0], "headers": pairs(&header, ':')?})
            } else if !is_url && header.is_empty() {
                let env = pairs(&env, '=')?;
                json!({"command": target.first(), "args": target.get(1..), "env": env})
            } else {
                return Err(Failure::usage(t!("mcp.wrong_option")));
            };
            if config::edit(&file(scope), &server, Some(&entry))? {
                return Err(Failure::usage(t!(
                    "mcp.exists",
                    name = server,
                    path = file(scope).display()
                )));
            }
            print_line(&t!("mcp.added", name = server, path = file(scope).display()))
        }
        McpCommand::Remove { server } => remove(&server, &Settings::resolve(layers)?),
        McpCommand::Serve => super::serve::run(Settings::resolve(layers)?).await,
        McpCommand::List => {
            if config::load(&Settings::resolve(layers)?).is_empty() {
                report(&t!("mcp.none"));
            }
            with_hub(layers, list).await
        }
        McpCommand::Login { server } => {
            with_hub(layers, async |hub| log_in(hub, &server, layers).await).await
        }
    }
}

/// Removes it from the first file that has it, of those that elpis changes.
fn remove(name: &str, settings: &Settings) -> Result<()> {
    let mut refusal = unknown(name);
    for file in config::load(settings) {
        let path = &file.found.path;
        let has_it = file.servers.iter().any(|server| server.outline.name == name);
        if file.is_imported {
            if has_it {
                refusal = Failure::usage(t!("mcp.imported", name = name, path = path.display()));
            }
            continue;
        }
        match config::edit(path, name, None) {
            Ok(true) => return print_line(&t!("mcp.removed", name = name, path = path.display())),
            Err(failure) if has_it => return Err(failure),
            Ok(false) | Err(_) => {}
        }
    }
    Err(refusal)
}

fn unknown(name: &str) -> Failure {
    Failure::usage(t!("mcp.unknown", name = name))
}

fn pairs(given: &[String], joint: char) -> Result<Map<String, Value>> {
    let pair = |text: &String| {
        let (name, value) = text.split_once(joint).ok_or_else(|| {
            Failure::usage(t!("slash.expected", values = format!("NAME{joint}VALUE")))
        })?;
        Ok((name.trim().to_owned(), json!(value.trim())))
    };
    given.iter().map(pair).collect()
}

async fn with_hub(layers: &Layers, work: impl AsyncFnOnce(&Hub) -> Result<()>) -> Result<()> {
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let ui = Arc::new(Ui::new(sender, false));
    let hub = Hub::load(layers, &Settings::resolve(layers)?, &ui, Vec::new()).await?;
    while let Ok(Event::Notice(notice)) = events.try_recv() {
        report(&notice.message);
    }
    let work = async {
        let done = work(&hub).await;
        ui.closing.cancel();
        hub.stop().await;
        done
    };
    tokio::task::LocalSet::new().run_until(work).await
}

async fn list(hub: &Hub) -> Result<()> {
    hub.start();
    hub.settle(PATIENCE).await;
    for server in hub.servers() {
        let mark = if *server.state.borrow() == State::Ready { '✓' } else { '✗' };
        print_line(&format!("{mark} {}  {}", server.config.name, server.condition()))?;
        print_line(&format!("    {}", server.config.summary))?;
    }
    Ok(())
}

async fn log_in(hub: &Hub, name: &str, layers: &Layers) -> Result<()> {
    let server = hub.named(name).ok_or_else(|| unknown(name))?;
    let failed = |cause: String| {
        Failure::new(FailureKind::Mcp, t!("mcp.failed", server = name, cause = cause))
    };
    let Launch::Http { url, oauth: registered, .. } = &server.config.launch else {
        return Err(failed(t!("mcp.no_login")));
    };
    if server.is_off() {
        return Err(failed(server.condition()));
    }
    let challenge = server.challenge().await;
    oauth::log_in(&layers.home, url, challenge.as_deref(), registered.clone())
        .await
        .map_err(|error: McpError| failed(error.for_user()))?;
    print_line(&t!("mcp.logged_in", name = name))
}
