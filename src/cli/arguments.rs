//! The shape of the command line. Its help is in `locales/`, under `about.` and `flag.`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser};

use crate::config::Flags;
use crate::protocol::{
    Approve, Effect, ExportFormat, Failure, Label, Mode, Result, SandboxKind, Scope, Word,
};
use crate::session::Which;
use crate::text::{i18n, t};

#[derive(Parser)]
#[command(name = "elpis", version)]
pub struct Arguments {
    prompt: Vec<String>,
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
    pub shared: Shared,
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
}

#[derive(Args)]
pub struct Shared {
    #[arg(short, long, global = true, value_name = "NAME")]
    pub session: Option<String>,
    #[arg(short, long = "continue", global = true, conflicts_with_all = ["session", "resume"])]
    continue_latest: bool,
    #[arg(short, long, global = true, conflicts_with = "session")]
    resume: bool,
    #[arg(short = 'C', global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
    #[arg(short, long, global = true)]
    model: Option<String>,
    #[arg(long, global = true, value_parser = word::<crate::protocol::Runtime>())]
    runtime: Option<crate::protocol::Runtime>,
    #[arg(long, global = true, value_parser = word::<Approve>())]
    approve: Option<Approve>,
    #[arg(long, global = true, value_parser = word::<Mode>())]
    mode: Option<Mode>,
    #[arg(long, global = true, value_name = "RULE")]
    allow: Vec<String>,
    #[arg(long, global = true, value_name = "RULE")]
    ask: Vec<String>,
    #[arg(long, global = true, value_name = "RULE")]
    deny: Vec<String>,
    #[arg(long, global = true, value_parser = word::<SandboxKind>())]
    sandbox: Option<SandboxKind>,
    #[arg(long, global = true)]
    network: bool,
    #[arg(long, global = true, value_parser = word::<crate::protocol::Pruning>())]
    prune: Option<crate::protocol::Pruning>,
    #[arg(long, global = true)]
    trust: bool,
    #[arg(long, alias = "env_file", global = true, value_name = "FILE")]
    env_file: Option<PathBuf>,
    #[arg(long, global = true, value_parser = language)]
    lang: Option<String>,
    #[arg(long = "multi_mode", alias = "multi-mode", global = true)]
    multi_mode: bool,
    #[arg(long, global = true, value_name = "N")]
    max_steps: Option<String>,
    #[arg(long, global = true, value_name = "N")]
    token_budget: Option<String>,
    #[arg(long, global = true, value_name = "USD")]
    max_cost: Option<String>,
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    Exec {
        prompt: Vec<String>,
        #[arg(long)]
        json: bool,
        #[arg(long)]
        stdin: bool,
    },
    #[command(subcommand)]
    Sessions(Sessions),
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
    Mcp(Mcp),
    Doctor,
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    #[command(subcommand)]
    Context(Context),
    Undo {
        #[arg(short, long)]
        yes: bool,
    },
    Redo {
        #[arg(short, long)]
        yes: bool,
    },
}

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

#[derive(clap::Subcommand)]
pub enum Mcp {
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

#[derive(clap::Subcommand)]
pub enum Context {
    Replay { file: PathBuf },
}

#[derive(clap::Subcommand)]
pub enum Sessions {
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

fn word<T: Word + Default + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::words()).map(|word| T::from_word(&word).unwrap_or_default())
}

fn language(locale: &str) -> Result<String, String> {
    i18n::language_of(locale)
        .ok_or_else(|| t!("slash.expected", values = i18n::languages().join(", ")))
}

impl Arguments {
    /// A lone word is more likely a mistyped subcommand than a prompt, unless it follows `--`.
    pub fn opening_prompt(&self) -> Result<Option<String>> {
        if let Some(word) = self
            .prompt
            .first()
            .filter(|word| word.is_ascii() && !word.contains(char::is_whitespace))
        {
            let known: Vec<String> = Self::command()
                .get_subcommands()
                .map(|command| command.get_name().to_owned())
                .collect();
            return Err(Failure::usage(t!(
                "usage.unknown_command",
                word = word,
                prompt = self.prompt.join(" "),
                known = known.join(", ")
            )));
        }
        let words: Vec<&str> = self.prompt.iter().chain(&self.words).map(String::as_str).collect();
        Ok(Some(words.join(" ")).filter(|prompt| !prompt.trim().is_empty()))
    }
}

impl Shared {
    /// clap keeps only the rules that follow a subcommand, and one before it must not be lost.
    pub fn add_rules_before_subcommand(&mut self) {
        let words: Vec<_> = std::env::args_os().collect();
        let command = Arguments::command();
        let mut subcommands =
            (1..words.len()).filter(|at| command.find_subcommand(&words[*at]).is_some());
        let Some(Arguments { shared, .. }) =
            subcommands.find_map(|at| Arguments::try_parse_from(&words[..at]).ok())
        else {
            return;
        };
        for (all, earlier) in [
            (&mut self.allow, shared.allow),
            (&mut self.ask, shared.ask),
            (&mut self.deny, shared.deny),
        ] {
            all.extend(earlier.into_iter().filter(|rule| !all.contains(rule)).collect::<Vec<_>>());
        }
    }

    pub fn flags(&self) -> Flags {
        let on = |given: bool| given.then(|| "on".to_owned());
        fn said(choice: Option<impl Word>) -> Option<String> {
            choice.map(|choice| choice.word().to_owned())
        }
        let values = [
            ("ELPIS_APPROVE", said(self.approve)),
            ("ELPIS_MODE", said(self.mode)),
            ("ELPIS_RUNTIME", said(self.runtime)),
            ("ELPIS_PRUNE", said(self.prune)),
            ("ELPIS_SANDBOX", said(self.sandbox)),
            ("ELPIS_NETWORK", on(self.network)),
            ("ELPIS_TOKEN_BUDGET", self.token_budget.clone()),
            ("ELPIS_MAX_COST", self.max_cost.clone()),
            ("LANG", self.lang.clone()),
            ("ELPIS_MULTI_MODE", on(self.multi_mode)),
            ("ELPIS_MAX_STEPS", self.max_steps.clone()),
            ("ELPIS_VERBOSE", on(self.verbose)),
        ];
        let values = values.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let lists =
            [(Effect::Allow, &self.allow), (Effect::Ask, &self.ask), (Effect::Deny, &self.deny)];
        let rules = lists
            .into_iter()
            .flat_map(|(effect, rules)| rules.iter().map(move |rule| (effect, rule.clone())))
            .collect();
        Flags {
            rules,
            workspace: self.workspace.clone(),
            env_file: self.env_file.clone(),
            model: self.model.clone(),
            trust: self.trust,
            values,
        }
    }

    pub fn which(&self) -> Which {
        match &self.session {
            Some(name) => Which::Named(name.clone()),
            None if self.continue_latest => Which::Latest,
            None if self.resume => Which::Picked,
            None => Which::New,
        }
    }
}
