//! The flags that every subcommand takes. The names here are also the keys of their help.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{
    NonEmptyStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser,
};

use crate::config::Flags;
use crate::protocol::{Approve, Effect, Mode, Pruning, Runtime, SandboxKind, Word};
use crate::session::Which;
use crate::text::{self, i18n, t};

/// Which session to open, and the settings that have a flag.
#[derive(Args)]
pub struct SharedFlags {
    #[arg(short, long, global = true, value_name = "NAME")]
    session: Option<String>,
    #[arg(short, long = "continue", global = true, conflicts_with_all = ["session", "resume"])]
    continue_latest: bool,
    #[arg(short, long, global = true, conflicts_with = "session")]
    resume: bool,
    #[arg(short = 'C', global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
    #[arg(short, long, global = true, value_name = "NAME")]
    pub worktree: Option<String>,
    #[arg(short, long, global = true)]
    model: Option<String>,
    #[arg(long, global = true, value_parser = word::<Runtime>())]
    runtime: Option<Runtime>,
    #[arg(long, global = true, value_parser = level())]
    approve: Option<Approve>,
    #[arg(long, global = true, value_parser = word::<Mode>())]
    mode: Option<Mode>,
    #[arg(long, global = true, value_name = "RULE")]
    allow: Vec<String>,
    #[arg(long, global = true, value_name = "RULE")]
    ask: Vec<String>,
    #[arg(long, global = true, value_name = "RULE")]
    deny: Vec<String>,
    #[arg(long, global = true, value_name = "DIR")]
    add_dir: Vec<PathBuf>,
    #[arg(long, global = true, value_parser = word::<SandboxKind>())]
    sandbox: Option<SandboxKind>,
    #[arg(long, global = true)]
    network: bool,
    #[arg(long, global = true, value_parser = word::<Pruning>())]
    prune: Option<Pruning>,
    #[arg(long, global = true)]
    trust: bool,
    #[arg(long, alias = "env_file", global = true, value_name = "FILE")]
    env_file: Option<PathBuf>,
    #[arg(long, global = true, value_parser = language)]
    pub lang: Option<String>,
    #[arg(long = "multi_mode", alias = "multi-mode", global = true)]
    multi_mode: bool,
    #[arg(long, global = true, value_name = "N")]
    max_steps: Option<String>,
    #[arg(long, global = true, value_name = "N")]
    token_budget: Option<String>,
    #[arg(long, global = true, value_name = "USD")]
    max_cost: Option<String>,
    #[arg(long, global = true, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    until: Option<String>,
    #[arg(short, long, global = true)]
    verbose: bool,
}

/// Parses one of an enum's words.
pub fn word<T: Word + Default + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::words()).map(|word| T::from_word(&word).unwrap_or_default())
}

fn level() -> impl TypedValueParser<Value = Approve> {
    let possible = |word| match Approve::from_word(word) {
        Some(Approve::EditsAndCommands) => PossibleValue::new(word).alias("commands,edits"),
        _ => PossibleValue::new(word),
    };
    PossibleValuesParser::new(Approve::words().into_iter().map(possible))
        .map(|word| Approve::from_word(&word).unwrap_or_default())
}

fn language(locale: &str) -> Result<String, String> {
    i18n::language_of(locale)
        .ok_or_else(|| t!("slash.expected", values = i18n::languages().join(&text::separator())))
}

impl SharedFlags {
    /// Adds those of the other's rules and folders that are not here yet.
    pub fn add_rules(&mut self, other: Self) {
        add_missing(&mut self.allow, other.allow);
        add_missing(&mut self.ask, other.ask);
        add_missing(&mut self.deny, other.deny);
        add_missing(&mut self.add_dir, other.add_dir);
    }

    /// The highest layer of the settings.
    pub fn flags(&self) -> Flags {
        Flags {
            workspace: self.workspace.clone(),
            env_file: self.env_file.clone(),
            model: self.model.clone(),
            trust: self.trust,
            until: self.until.clone(),
            output_schema: None,
            added_folders: self.add_dir.clone(),
            rules: self.rules(),
            values: self.variables(),
        }
    }

    fn rules(&self) -> Vec<(Effect, String)> {
        let lists =
            [(Effect::Allow, &self.allow), (Effect::Ask, &self.ask), (Effect::Deny, &self.deny)];
        let mut rules = Vec::new();
        for (effect, list) in lists {
            for rule in list {
                rules.push((effect, rule.clone()));
            }
        }
        rules
    }

    /// The flags that were given, each as the variable that it stands for.
    fn variables(&self) -> Vec<(&'static str, String)> {
        let all = [
            ("ELPIS_APPROVE", choice(self.approve)),
            ("ELPIS_MODE", choice(self.mode)),
            ("ELPIS_RUNTIME", choice(self.runtime)),
            ("ELPIS_PRUNE", choice(self.prune)),
            ("ELPIS_SANDBOX", choice(self.sandbox)),
            ("ELPIS_NETWORK", switch(self.network)),
            ("ELPIS_TOKEN_BUDGET", self.token_budget.clone()),
            ("ELPIS_MAX_COST", self.max_cost.clone()),
            ("LANG", self.lang.clone()),
            ("ELPIS_MULTI_MODE", switch(self.multi_mode)),
            ("ELPIS_MAX_STEPS", self.max_steps.clone()),
            ("ELPIS_VERBOSE", switch(self.verbose)),
        ];
        let mut given = Vec::new();
        for (name, value) in all {
            if let Some(value) = value {
                given.push((name, value));
            }
        }
        given
    }

    /// Names the session, unless a flag says which one is meant.
    pub fn default_to_session(&mut self, name: &str) {
        if self.which() == Which::New {
            self.session = Some(name.to_owned());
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

    /// For a subcommand that must not start a new session.
    pub fn which_existing(&self) -> Which {
        Which::Existing(self.session.clone())
    }
}

fn add_missing<T: PartialEq>(rules: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|rule| !rules.contains(rule));
    rules.extend(more);
}

fn choice(chosen: Option<impl Word>) -> Option<String> {
    chosen.map(|chosen| chosen.word().to_owned())
}

/// A switch that is not given leaves its variable to the lower layers.
fn switch(is_given: bool) -> Option<String> {
    if is_given { Some("on".to_owned()) } else { None }
}
