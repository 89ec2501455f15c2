//! What a command line is parsed into.

/// Variables that change how a program talks, never what it runs.
const HARMLESS: [&str; 9] = [
    "CI",
    "NO_COLOR",
    "FORCE_COLOR",
    "LANG",
    "LC_ALL",
    "TZ",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "PYTHONDONTWRITEBYTECODE",
];

/// A word of a command, with its quotes and escapes taken off.
#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Literal(String),
    /// The shell may turn it into any number of file names.
    Glob(String),
    /// Not known until the command runs.
    Dynamic,
}

impl Word {
    /// As it is written, with `…` for what is not known yet.
    pub fn text(&self) -> &str {
        match self {
            Self::Literal(text) | Self::Glob(text) => text,
            Self::Dynamic => "…",
        }
    }

    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Literal(text) => Some(text),
            _ => None,
        }
    }
}

/// One simple command: a program and its arguments.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SimpleCommand {
    /// The `NAME=value` words that apply to it.
    pub env: Vec<Word>,
    pub words: Vec<Word>,
    /// It only starts another command, so allowing that one is enough.
    pub transparent: bool,
}

impl SimpleCommand {
    /// Notes that a variable is set for this command. `value` is `None` if it is not literal.
    pub(super) fn assign(&mut self, name: &str, value: Option<&str>) {
        if HARMLESS.contains(&name) {
            return;
        }
        self.env.push(match value {
            Some(value) => Word::Literal(format!("{name}={value}")),
            None => Word::Dynamic,
        });
    }

    /// The program as it is written, if that is known before the command runs.
    pub fn program(&self) -> Option<&str> {
        self.words.first()?.literal()
    }

    /// The program as checks that restrict know it: with no folder, in lower case, and without
    /// `.exe` and the like, since macOS and Windows start it under any of those spellings.
    pub fn plain_name(&self) -> String {
        let file = self.program().and_then(|program| program.rsplit(['/', '\\']).next());
        let name = file.unwrap_or_default().to_lowercase();
        match name.rsplit_once('.') {
            Some((stem, "exe" | "cmd" | "bat")) => stem.to_owned(),
            _ => name,
        }
    }

    pub fn is_cd(&self) -> bool {
        self.program() == Some("cd")
    }
}

/// How a command that only reads comes by what it prints.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReadOnly {
    /// It shows no file but those that it names, so judging its words is enough.
    Harmless,
    /// It shows files from git's objects, so git must be told which to withhold.
    History,
    /// It opens files that it does not name, so the sandbox must close the secret ones.
    Roaming,
}

/// All that a command line would run, read and write, as far as its text tells.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    /// The command line as it was typed.
    pub source: String,
    pub commands: Vec<SimpleCommand>,
    /// The targets of input redirections.
    pub reads: Vec<Word>,
    /// The targets of output redirections.
    pub writes: Vec<Word>,
    /// It expands a variable that it did not set, which may hold a secret.
    pub reads_environment: bool,
    /// It starts a command with `&`.
    pub forks: bool,
    /// Some of it was not understood, so it may do more than is listed here.
    pub unclear: bool,
}

impl Script {
    /// The commands that do something themselves: all but the transparent ones.
    pub fn effective_commands(&self) -> impl Iterator<Item = &SimpleCommand> {
        self.commands.iter().filter(|command| !command.transparent)
    }
}
