//! elpis, a terminal coding agent. docs/architecture.md is the map.

mod acp;
mod agent;
mod cli;
mod config;
mod context;
mod exec;
mod external;
mod hooks;
mod index;
mod journal;
mod mcp;
mod memory;
mod net;
mod policy;
mod protocol;
mod provider;
mod services;
mod session;
mod store;
mod sys;
mod text;
mod tools;
mod tui;
mod ui;
mod undo;
mod web;
mod wire;
mod workspace;

use std::process::ExitCode;

rust_i18n::i18n!("locales", fallback = "en");

fn main() -> ExitCode {
    sys::process::run_keeper_if_asked().unwrap_or_else(cli::main)
}
