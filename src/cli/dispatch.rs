//! From the arguments to an exit status.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use super::arguments::Arguments;
use super::flags::SharedFlags;
use super::subcommand::{ContextCommand, Subcommand};
use super::{doctor, help, knowledge, login, parse, replay, servers, sessions, worktree};
use crate::config::{Layers, Settings, files};
use crate::protocol::{Failure, FailureKind, Result};
use crate::session::{Opening, Which};
use crate::sys::{console, debug_log};
use crate::text::{i18n, t};
use crate::{acp, exec, tui, web};

pub fn main() -> ExitCode {
    match parse_and_run() {
        Ok(status) => ExitCode::from(status),
        Err(failure) => {
            // Whoever closed the pipe has all that they wanted.
            if failure.kind != FailureKind::ClosedPipe {
                console::report(&t!("console.error", message = failure));
            }
            ExitCode::from(failure.exit_status())
        }
    }
}

fn parse_and_run() -> Result<u8> {
    let Some(arguments) = parse::arguments()? else { return Ok(0) };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Failure::new(FailureKind::Io, error.to_string()))?;
    let status = runtime.block_on(run(arguments));
    // A worker may be waiting for standard input, and must not hold up the exit.
    runtime.shutdown_background();
    status
}

/// A failure to load the settings is passed on, since `exec` reports it in its own format, and
/// `acp` and `completions` work in spite of it.
async fn run(mut arguments: Arguments) -> Result<u8> {
    let layers = Layers::load(arguments.shared.flags());
    let Some(name) = arguments.shared.worktree.clone() else {
        return run_in(arguments, layers).await;
    };
    if matches!(arguments.subcommand, Some(Subcommand::Acp)) {
        return Err(Failure::usage(t!("worktree.in_editor")));
    }
    let (entered, layers) = match layers.and_then(|layers| worktree::enter(layers, &name)) {
        Ok(entered) => entered,
        Err(failure) => return run_in(arguments, Err(failure)).await,
    };
    arguments.shared.default_to_session(&entered.branch);
    let status = run_in(arguments, Ok(layers)).await;
    worktree::leave(&entered, &name);
    status
}

async fn run_in(arguments: Arguments, layers: Result<Layers>) -> Result<u8> {
    if let Ok(layers) = &layers {
        i18n::set_language(&layers.language());
        if layers.switch("ELPIS_DEBUG")? == Some(true) {
            files::create_private_dir(&layers.home)?;
            debug_log::start(&layers.home)?;
        }
    }
    match arguments.subcommand {
        Some(subcommand) => run_subcommand(subcommand, &arguments.shared, layers).await,
        None if arguments.ui => {
            let port = arguments.port.unwrap_or(0);
            let subcommand = Subcommand::Ui { port, no_open: arguments.no_open };
            run_subcommand(subcommand, &arguments.shared, layers).await
        }
        None => converse(&arguments, layers).await,
    }
}

async fn run_subcommand(
    subcommand: Subcommand,
    shared: &SharedFlags,
    layers: Result<Layers>,
) -> Result<u8> {
    match subcommand {
        Subcommand::Exec { prompt, json, stdin, output_schema } => {
            let prompt = prompt.join(" ");
            let prompt = if prompt.is_empty() { None } else { Some(prompt) };
            let options = exec::Options {
                prompt,
                json,
                wait_for_stdin: stdin,
                has_schema: output_schema.is_some(),
            };
            let opening = layers.map(|mut layers| {
                layers.flags.output_schema = output_schema;
                unattended(layers, shared.which())
            });
            return Ok(exec::run(opening, options).await);
        }
        Subcommand::Undo { yes, git } => {
            let opening = attended(layers?, shared.which_existing());
            let command = if git { "/undo --git" } else { "/undo" };
            return exec::restore::run(opening, command, yes).await;
        }
        Subcommand::Redo { yes } => {
            let opening = attended(layers?, shared.which_existing());
            return exec::restore::run(opening, "/redo", yes).await;
        }
        Subcommand::Doctor => return doctor::run(&layers?).await,
        Subcommand::Ui { port, no_open } => {
            web::run(attended(layers?, shared.which()), port, !no_open).await?;
        }
        Subcommand::Login => login::log_in(&layers?).await?,
        Subcommand::Logout => login::log_out(&layers?).await?,
        Subcommand::Acp => acp::run(shared.flags()).await?,
        Subcommand::Completions { shell } => help::print_completions(shell)?,
        Subcommand::Context(ContextCommand::Replay { file, protocol }) => {
            replay::run(&file, protocol, &layers?)?
        }
        Subcommand::Mcp(command) => servers::run(command, &layers?).await?,
        Subcommand::Index => knowledge::index(Settings::resolve(&layers?)?).await?,
        Subcommand::Search { query, limit, json } => {
            knowledge::search(Settings::resolve(&layers?)?, query.join(" "), limit, json).await?;
        }
        Subcommand::Memory(command) => knowledge::memory(command, &Settings::resolve(&layers?)?)?,
        Subcommand::Sessions(command) => sessions::run(command, &Settings::resolve(&layers?)?)?,
    }
    Ok(0)
}

/// Opens a session in the terminal: full screen, or else line by line.
async fn converse(arguments: &Arguments, layers: Result<Layers>) -> Result<u8> {
    let prompt = arguments.opening_prompt()?;
    let which = arguments.shared.which();
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    if arguments.plain || is_dumb {
        exec::plain::run(attended(layers?, which), prompt).await?;
        Ok(0)
    } else if io::stdin().is_terminal() && io::stdout().is_terminal() {
        tui::run(attended(layers?, which), prompt).await
    } else {
        Err(Failure::usage(t!("usage.no_terminal")))
    }
}

fn attended(layers: Layers, which: Which) -> Opening {
    Opening { layers, which, attended: true, editor: None }
}

fn unattended(layers: Layers, which: Which) -> Opening {
    Opening { layers, which, attended: false, editor: None }
}
