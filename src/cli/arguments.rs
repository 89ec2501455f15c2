//! The top of the command line. The names here are also the keys of their help.

use clap::{CommandFactory, Parser};

use super::flags::SharedFlags;
use super::subcommand::Subcommand;
use crate::protocol::{Failure, Result};
use crate::text::{self, t};

/// All that the command line says.
#[derive(Parser)]
#[command(name = "elpis", version)]
pub struct Arguments {
    prompt: Vec<String>,
    /// The words after `--`.
    #[arg(last = true, hide = true)]
    words: Vec<String>,
    #[arg(long)]
    pub plain: bool,
    #[arg(long, conflicts_with_all = ["plain", "prompt"])]
    pub ui: bool,
    #[arg(long, requires = "ui", hide = true)]
    pub port: Option<u16>,
    #[arg(long, requires = "ui", hide = true)]
    pub no_open: bool,
    #[command(flatten)]
    pub shared: SharedFlags,
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
}

impl Arguments {
    /// The prompt that a session in the terminal starts with. A lone word is more likely a
    /// mistyped subcommand than a prompt, unless it follows `--`.
    pub fn opening_prompt(&self) -> Result<Option<String>> {
        if let Some(word) = self.prompt.first()
            && word.is_ascii()
            && !word.contains(char::is_whitespace)
        {
            return Err(self.unknown_subcommand(word));
        }
        let prompt = [self.prompt.as_slice(), &self.words].concat().join(" ");
        Ok(if prompt.trim().is_empty() { None } else { Some(prompt) })
    }

    fn unknown_subcommand(&self, word: &str) -> Failure {
        let command = Self::command();
        let names: Vec<&str> = command.get_subcommands().map(|child| child.get_name()).collect();
        let known = names.join(&text::separator());
        let prompt = self.prompt.join(" ");
        Failure::usage(t!("usage.unknown_command", word = word, prompt = prompt, known = known))
    }
}
