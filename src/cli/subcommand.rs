//! The subcommands and their own arguments. The names here are also the keys of their help.

use std::path::PathBuf;

use super::flags::word;
use crate::protocol::{ExportFormat, Label, Scope, Wire};

/// What to do in place of opening a session in the terminal.
#[derive(clap::Subcommand)]
pub enum Subcommand {
    Exec {
        prompt: Vec<String>,
        #[arg(long)]
        json: bool,
        #[arg(long)]
        stdin: bool,
        #[arg(long, value_name = "FILE")]
        output_schema: Option<PathBuf>,
    },
    #[command(subcommand)]
    Sessions(SessionsCommand),
    Ui {
        #[arg(long, default_value = "0", value_name = "N")]
        port: u16,
        #[arg(long)]
        no_open: bool,
    },
    Acp,
    Index,
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        #[arg(long, default_value = "10", value_name = "N")]
        limit: usize,
        #[arg(long)]
        json: bool,
    },
    #[command(subcommand)]
    Memory(MemoryCommand),
    #[command(subcommand)]
    Mcp(McpCommand),
    Login,
    Logout,
    Doctor,
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    #[command(subcommand)]
    Context(ContextCommand),
    Undo {
        #[arg(short, long)]
        yes: bool,
        #[arg(long)]
        git: bool,
    },
    Redo {
        #[arg(short, long)]
        yes: bool,
    },
}

/// What follows `elpis memory`.
#[derive(clap::Subcommand)]
pub enum MemoryCommand {
    List {
        #[arg(long)]
        json: bool,
    },
    Add {
        #[arg(required = true)]
        text: Vec<String>,
        #[arg(long, default_value = "project_convention", value_parser = word::<Label>())]
        label: Label,
        #[arg(long, default_value = "project", value_parser = word::<Scope>())]
        scope: Scope,
    },
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        #[arg(long)]
        json: bool,
    },
    Edit {
        id: String,
        #[arg(required = true)]
        text: Vec<String>,
    },
    Forget {
        id: String,
    },
}

/// What follows `elpis mcp`.
#[derive(clap::Subcommand)]
pub enum McpCommand {
    List,
    Serve,
    Add {
        #[arg(value_name = "NAME")]
        server: String,
        #[arg(long, default_value = "user", value_parser = word::<Scope>())]
        scope: Scope,
        #[arg(short, long, value_name = "NAME=VALUE")]
        env: Vec<String>,
        #[arg(short = 'H', long, value_name = "NAME: VALUE")]
        header: Vec<String>,
        #[arg(required = true, value_name = "COMMAND|URL")]
        target: Vec<String>,
    },
    Remove {
        #[arg(value_name = "NAME")]
        server: String,
    },
    Login {
        #[arg(value_name = "NAME")]
        server: String,
    },
}

/// What follows `elpis context`.
#[derive(clap::Subcommand)]
pub enum ContextCommand {
    Replay {
        file: PathBuf,
        #[arg(long, value_name = "PROTOCOL", default_value = "openai-chat", value_parser = word::<Wire>())]
        protocol: Wire,
    },
}

/// What follows `elpis sessions`.
#[derive(clap::Subcommand)]
pub enum SessionsCommand {
    List {
        #[arg(long)]
        json: bool,
    },
    Show {
        name: String,
    },
    Search {
        #[arg(required = true)]
        query: Vec<String>,
    },
    Export {
        name: String,
        #[arg(long, default_value = "md", value_parser = word::<ExportFormat>())]
        format: ExportFormat,
    },
    Rename {
        name: String,
        new_name: String,
    },
    Fork {
        name: String,
        new_name: Option<String>,
    },
    Delete {
        name: String,
        #[arg(short, long)]
        yes: bool,
    },
}
