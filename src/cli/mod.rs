//! The command line: reading it, and starting what it asks for.

mod arguments;
mod doctor;
mod help;
mod knowledge;
mod replay;
mod serve;
mod servers;
mod sessions;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use arguments::{Arguments, Subcommand};

use crate::config::{Layers, Settings};
use crate::protocol::{Failure, FailureKind, Result};
use crate::session::{Opening, Which};
use crate::sys::console;
use crate::text::{i18n, t};
use crate::{acp, exec, tui, web};

pub fn main() -> ExitCode {
    let status = help::parse().and_then(|arguments| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Failure::new(FailureKind::Io, error.to_string()))?;
        let status = arguments.map_or(Ok(0), |arguments| runtime.block_on(run(arguments)));
        runtime.shutdown_background();
        status
    });
    ExitCode::from(status.unwrap_or_else(|failure| {
        // Whoever closed the pipe has all that they wanted.
        if failure.kind != FailureKind::ClosedPipe {
            console::report(&t!("console.error", message = failure));
        }
        failure.exit_status()
    }))
}

async fn run(arguments: Arguments) -> Result<u8> {
    let layers = Layers::load(arguments.shared.flags())
        .inspect(|layers| i18n::set_language(&layers.language()));
    if let Ok(layers) = &layers
        && layers.switch("ELPIS_DEBUG")? == Some(true)
    {
        crate::config::files::create_private_dir(&layers.home)?;
        crate::sys::debug_log::start(&layers.home)?;
    }
    let opening = |attended| {
        Ok(Opening {
            layers: layers.clone()?,
            which: arguments.shared.which(),
            attended,
            editor: None,
        })
    };
    let settings = || Settings::resolve(layers.as_ref().map_err(Clone::clone)?);
    let existing = || {
        opening(true).map(|opening| Opening {
            which: Which::Existing(arguments.shared.session.clone()),
            ..opening
        })
    };
    match arguments.subcommand {
        Some(Subcommand::Undo { yes }) => {
            return exec::restore::run(existing()?, "/undo", yes).await;
        }
        Some(Subcommand::Redo { yes }) => {
            return exec::restore::run(existing()?, "/redo", yes).await;
        }
        Some(Subcommand::Exec { prompt, json, stdin }) => {
            let prompt = Some(prompt.join(" ")).filter(|prompt| !prompt.is_empty());
            return Ok(exec::run(
                opening(false),
                exec::Options { prompt, json, wait_for_stdin: stdin },
            )
            .await);
        }
        Some(Subcommand::Context(arguments::Context::Replay { file })) => {
            replay::run(&file, &layers?)?
        }
        Some(Subcommand::Mcp(command)) => servers::run(command, &layers?).await?,
        Some(Subcommand::Ui { port, no_open }) => web::run(opening(true)?, port, !no_open).await?,
        None if arguments.ui => {
            web::run(opening(true)?, arguments.port.unwrap_or(0), !arguments.no_open).await?
        }
        Some(Subcommand::Acp) => acp::run(arguments.shared.flags()).await?,
        Some(Subcommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut help::command(), "elpis", &mut script);
            console::print(&String::from_utf8_lossy(&script))?;
        }
        Some(Subcommand::Index) => knowledge::index(settings()?).await?,
        Some(Subcommand::Search { query, limit, json }) => {
            knowledge::search(settings()?, query.join(" "), limit, json).await?
        }
        Some(Subcommand::Memory(command)) => knowledge::memory(command, &settings()?)?,
        Some(Subcommand::Doctor) => return doctor::run(&layers?).await,
        Some(Subcommand::Sessions(command)) => sessions::run(command, &settings()?)?,
        None => {
            let prompt = arguments.opening_prompt()?;
            let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
            if arguments.plain || dumb {
                exec::plain::run(opening(true)?, prompt).await?;
            } else if io::stdin().is_terminal() && io::stdout().is_terminal() {
                return tui::run(opening(true)?, prompt).await;
            } else {
                return Err(Failure::usage(t!("usage.no_terminal")));
            }
        }
    }
    Ok(0)
}
