//! Settings that take one of a few words. Where safety is concerned, the strictest comes first.

use serde::{Deserialize, Serialize};

/// An enum that is written as a word, in settings and in the log. `words!` declares one.
pub trait Word: Copy + PartialEq + 'static {
    const ALL: &'static [(Self, &'static str)];

    fn word(self) -> &'static str {
        Self::ALL.iter().find(|(value, _)| *value == self).map_or("", |(_, word)| word)
    }

    /// The two halves of a word such as `edits,commands` may come in either order.
    fn from_word(word: &str) -> Option<Self> {
        let swapped = word.split_once(',').map(|(a, b)| format!("{},{}", b.trim(), a.trim()));
        let is_meant = |known: &str| {
            known.eq_ignore_ascii_case(word)
                || swapped.as_ref().is_some_and(|swapped| known.eq_ignore_ascii_case(swapped))
        };
        Self::ALL.iter().find(|(_, known)| is_meant(known)).map(|(value, _)| *value)
    }

    /// The value after this one, and the first after the last.
    fn next(self) -> Self {
        let at = Self::ALL.iter().position(|(value, _)| *value == self).unwrap_or(0);
        Self::ALL[(at + 1) % Self::ALL.len()].0
    }

    fn words() -> Vec<&'static str> {
        Self::ALL.iter().map(|(_, word)| *word).collect()
    }
}

macro_rules! words {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$attribute:meta])* $variant:ident = $word:literal),+ $(,)? }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize)]
        pub enum $name {
            $($(#[$attribute])* #[serde(rename = $word)] $variant),+
        }

        impl Word for $name {
            const ALL: &'static [(Self, &'static str)] = &[$((Self::$variant, $word)),+];
        }
    };
}

pub(super) use words;

words! {
    /// What goes ahead unasked.
    Approve {
        #[default] Ask = "ask",
        Edits = "edits",
        Commands = "commands",
        EditsAndCommands = "edits,commands",
        All = "all",
    }
}

impl Approve {
    pub fn edits(self) -> bool {
        matches!(self, Self::Edits | Self::EditsAndCommands | Self::All)
    }

    /// Whether sandboxed commands go ahead as far as undo can take them back, and have their
    /// changes judged afterwards. At `All`, every one goes ahead.
    pub fn reviews_commands(self) -> bool {
        matches!(self, Self::Commands | Self::EditsAndCommands)
    }

    /// The lowest level that allows all that either does.
    pub fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Edits, Self::Commands) | (Self::Commands, Self::Edits) => Self::EditsAndCommands,
            _ => self.max(other),
        }
    }

    /// The highest level that allows only what both do.
    pub fn within(self, other: Self) -> Self {
        match (self, other) {
            (Self::Edits, Self::Commands) | (Self::Commands, Self::Edits) => Self::Ask,
            _ => self.min(other),
        }
    }
}

words! {
    /// Where a project's database is kept.
    StorePlace { #[default] Home = "home", Workspace = "workspace" }
}

words! {
    /// How a session is written out.
    ExportFormat { #[default] Markdown = "md", JsonLines = "jsonl" }
}

words! {
    /// Which tools exist.
    Mode { Plan = "plan", Build = "build", Verify = "verify", #[default] Auto = "auto" }
}

impl Mode {
    pub fn writes(self) -> bool {
        matches!(self, Self::Build | Self::Auto)
    }

    pub fn runs(self) -> bool {
        matches!(self, Self::Verify | Self::Auto)
    }

    /// Whether this mode has every tool of the other.
    pub fn covers(self, other: Self) -> bool {
        self.writes() >= other.writes() && self.runs() >= other.runs()
    }
}

words! {
    /// What a command may write to.
    SandboxKind { ReadOnly = "read-only", #[default] Workspace = "workspace", Off = "off" }
}

words! {
    /// What a rule does.
    Effect { Deny = "deny", #[default] Ask = "ask", Allow = "allow" }
}

words! {
    /// How a model is spoken to.
    Wire {
        #[default] Chat = "openai-chat",
        Responses = "openai-responses",
        Anthropic = "anthropic",
        Gemini = "gemini",
        Ollama = "ollama",
    }
}

words! {
    /// Whether stale output is replaced by receipts.
    Pruning { #[default] Auto = "auto", Off = "off" }
}

words! {
    /// Whether something holds for one project, or wherever the user works.
    Scope { #[default] Project = "project", User = "user" }
}

words! {
    /// Where the code index may cut a file.
    Chunking { #[default] Syntax = "syntax", Lines = "lines" }
}

words! {
    /// What becomes of a memory that was found in the user's words.
    MemoryWrite {
        #[default] Off = "off",
        DryRun = "dry-run",
        Confirm = "confirm",
        Always = "always",
    }
}

words! {
    /// What finds memories in the user's words.
    Extractor { #[default] Rules = "rules", Model = "model" }
}

words! {
    /// What kind of thing a memory is.
    Label {
        UserPreference = "user_preference",
        ProjectConvention = "project_convention",
        UiPreference = "ui_preference",
        CodingStyle = "coding_style",
        ArchitectureDecision = "architecture_decision",
        Fact = "fact",
        Summary = "summary",
        #[default] Note = "note",
    }
}

words! {
    /// Who takes the turn: our own loop, or a hosted agent.
    Runtime {
        #[default] Native = "native",
        Codex = "codex",
        Gemini = "gemini",
        Claude = "claude",
        Opencode = "opencode",
        Custom = "custom",
    }
}
