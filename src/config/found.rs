//! What became of a file that elpis looked into, for the first screen and `elpis doctor`.

use std::path::PathBuf;

/// What one file gave of one kind. A settings file has one for its rules, and one for its hooks.
#[derive(Clone, Debug)]
pub struct Found {
    pub kind: FoundKind,
    pub path: PathBuf,
    /// How many things of that kind were loaded from it.
    pub count: usize,
    /// The fields that elpis does not honour, as the file spells them.
    pub ignored: Vec<String>,
    /// What is broken in it. Each is a sentence for the user that names the file and the line.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FoundKind {
    Instructions,
    /// Instructions in a rules folder.
    Rules,
    Commands,
    Skills,
    Permissions,
    Hooks,
    Servers,
    Agents,
}

impl FoundKind {
    /// In the order in which they are listed, each with the end of its message's key.
    pub const ALL: [(Self, &str); 8] = [
        (Self::Instructions, "instructions"),
        (Self::Rules, "rules"),
        (Self::Commands, "commands"),
        (Self::Skills, "skills"),
        (Self::Permissions, "permissions"),
        (Self::Hooks, "hooks"),
        (Self::Servers, "servers"),
        (Self::Agents, "agents"),
    ];
}

impl Found {
    pub fn new(kind: FoundKind, path: PathBuf) -> Self {
        Self { kind, path, count: 0, ignored: Vec::new(), problems: Vec::new() }
    }
}
