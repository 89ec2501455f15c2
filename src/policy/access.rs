//! What a call would do, in the terms that are judged.

use std::path::{Path, PathBuf};

use super::secret::is_secret;
use super::shell::{ReadOnly, Script, SimpleCommand, Word};
use super::verdict::Why;
use crate::protocol::ToolKind;

/// Folders that a script may be in at once, after its `cd`s. With more, it is not understood.
const MOST_FOLDERS: usize = 16;
/// Their first argument, and one after `run`, is a task and no path: `cargo build`, `npm run test`.
const RUNNERS: [&str; 10] =
    ["cargo", "npm", "pnpm", "yarn", "go", "make", "git", "gradle", "mvn", "docker"];
/// An argument of theirs is often a pattern or a test's name.
const MATCHERS: [&str; 5] = ["grep", "rg", "jq", "yq", "cargo"];

/// What a call does to a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Touch {
    Read,
    Create,
    Edit,
    Delete,
    /// A word of a command, which may or may not be a path.
    Mention,
    /// A command's output goes there.
    Redirect,
    /// A command runs there after a `cd`.
    Enter,
}

impl Touch {
    /// What has happened to a file, by whether it was there before and is afterwards.
    pub fn between(was_there: bool, is_there: bool) -> Self {
        match (was_there, is_there) {
            (false, _) => Self::Create,
            (true, false) => Self::Delete,
            (true, true) => Self::Edit,
        }
    }

    pub fn writes(self) -> bool {
        match self {
            Self::Create | Self::Edit | Self::Delete | Self::Redirect => true,
            Self::Read | Self::Mention | Self::Enter => false,
        }
    }
}

/// All that one call would do: the paths that it touches, and the script that it runs.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub tool: String,
    pub kind: ToolKind,
    /// With every link followed.
    pub paths: Vec<(Touch, PathBuf)>,
    pub script: Option<Script>,
    /// The repository has been looked at, and its git commands will run no program and show nothing
    /// that is withheld. Until then they do not count as reading.
    pub git_is_vetted: bool,
    /// It asks to run outside the sandbox.
    pub escalates: bool,
    /// It goes on after the call has ended.
    pub background: bool,
    /// It asks whatever it touches, unless a rule allows the tool.
    pub asks: Option<Why>,
    /// A hook wants the user asked, for this reason.
    pub hook_asks: Option<String>,
    /// A hook has said yes, which counts for the ordinary questions.
    pub hook_allows: bool,
}

impl Access {
    /// An access that touches no path, and asks for this reason.
    pub fn asking(why: Why) -> Self {
        Self { asks: Some(why), ..Self::default() }
    }

    pub fn reading(path: PathBuf) -> Self {
        Self { paths: vec![(Touch::Read, path)], ..Self::default() }
    }

    /// `resolve` follows a word from a folder to where it really leads.
    pub fn running(
        mut script: Script,
        folder: &Path,
        resolve: impl Fn(&Path, &str) -> PathBuf,
        exists: impl Fn(&Path) -> bool,
    ) -> Self {
        let folders = follow_cds(&mut script, folder, &resolve);
        let mut paths = vec![(Touch::Read, folder.to_owned())];
        for entered in &folders[1..] {
            paths.push((Touch::Enter, entered.clone()));
        }
        let is_file = |name: &str| folders.iter().any(|folder| exists(&folder.join(name)));
        for (touch, word) in path_words(&script, is_file) {
            for name in names_in(word, touch) {
                for from in &folders {
                    paths.push((touch, resolve(from, &name)));
                }
                // A link that is called `.env` holds what a `.env` does.
                if is_secret(Path::new(&name)) {
                    paths.push((Touch::Mention, folder.join(&name)));
                }
            }
        }
        // The path in `git show REVISION:PATH` starts at the repository's root.
        for call in script.commands.iter().filter_map(SimpleCommand::git_call) {
            for name in call.paths_in_revisions() {
                for from in &folders {
                    let root = from.ancestors().find(|above| exists(&above.join(".git")));
                    let base = if name.starts_with("./") { from } else { root.unwrap_or(from) };
                    paths.push((Touch::Mention, base.join(name)));
                }
            }
        }
        Self { paths, script: Some(script), ..Self::default() }
    }

    /// Whether every command of its script is known to read and no more.
    pub fn is_all_reading(&self) -> bool {
        self.script.as_ref().is_some_and(|script| !script.unclear)
            && self.commands().iter().all(|command| command.read_only().is_some())
    }

    /// Whether it may open files that it does not name.
    pub fn roams(&self) -> bool {
        let is_roaming = |command: &SimpleCommand| command.read_only() == Some(ReadOnly::Roaming);
        !self.is_all_reading() || self.commands().iter().any(is_roaming)
    }

    /// Whether one of git's reading commands is among its own.
    pub fn reads_git(&self) -> bool {
        self.commands().iter().any(|command| command.git_call().is_some())
    }

    /// The objects whose content its git commands may print.
    pub fn revisions(&self) -> Vec<&str> {
        let calls = self.commands().iter().filter_map(SimpleCommand::git_call);
        calls.flat_map(|call| call.revisions()).collect()
    }

    /// Every folder that its script may run in.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let entered =
            self.paths.iter().filter(|(touch, _)| matches!(touch, Touch::Read | Touch::Enter));
        entered.map(|(_, folder)| folder.as_path())
    }

    /// The commands of its script, if it has one.
    pub(super) fn commands(&self) -> &[SimpleCommand] {
        self.script.as_ref().map_or(&[], |script| &script.commands)
    }
}

/// Every folder that the script may be in, with `start` first. A `cd` that cannot be followed makes
/// the script unclear.
fn follow_cds(
    script: &mut Script,
    start: &Path,
    resolve: impl Fn(&Path, &str) -> PathBuf,
) -> Vec<PathBuf> {
    let mut folders = vec![start.to_owned()];
    for command in script.commands.iter().filter(|command| command.is_cd()) {
        match &command.words[1..] {
            [Word::Literal(target)] if !target.starts_with('-') && folders.len() < MOST_FOLDERS => {
                // `cd` takes `..` off the path as it was typed. After a link, that leads elsewhere.
                script.unclear |= target.contains("..") && folders.len() > 1;
                let reached: Vec<_> = folders.iter().map(|from| resolve(from, target)).collect();
                folders.extend(reached);
            }
            _ => script.unclear = true,
        }
    }
    let before_git = folders.clone();
    for target in script.commands.iter().filter_map(|command| command.git_call()?.folder) {
        for from in &before_git {
            let reached = resolve(from, target);
            if !folders.contains(&reached) {
                folders.push(reached);
            }
        }
    }
    folders
}

/// The words of a script that may be paths, and what it does to each.
fn path_words(script: &Script, is_file: impl Fn(&str) -> bool) -> Vec<(Touch, &Word)> {
    let mut words = Vec::new();
    for command in &script.commands {
        // With no other command to hand them to, `echo` only prints its words.
        if command.program() == Some("echo") && script.commands.len() == 1 {
            continue;
        }
        let is_pattern = |text| !script.unclear && may_be_pattern(command, text) && !is_file(text);
        for word in operands(command) {
            if !word.literal().is_some_and(is_pattern) {
                words.push((Touch::Mention, word));
            }
        }
    }
    words.extend(script.reads.iter().map(|word| (Touch::Mention, word)));
    words.extend(script.writes.iter().map(|word| (Touch::Redirect, word)));
    words
}

/// `event.key` in a search is named like a secret file, and is none.
/// Nor is `/start/,/end/p` a path outside the workspace.
fn may_be_pattern(command: &SimpleCommand, word: &str) -> bool {
    if word.starts_with('/') && matches!(command.program(), Some("sed" | "awk" | "grep" | "rg")) {
        return command.read_only().is_some();
    }
    command.program().is_some_and(|program| MATCHERS.contains(&program))
        && !word.contains(['/', ':', '='])
        && !word.starts_with(".env")
        && is_secret(Path::new(word))
}

/// The arguments that may be paths.
fn operands(command: &SimpleCommand) -> &[Word] {
    let is_task =
        |word: &Word| word.literal().is_some_and(|word| word.chars().all(char::is_alphabetic));
    let is_runner = command.program().is_some_and(|program| RUNNERS.contains(&program));
    let arguments = command.words.get(1..).unwrap_or_default();
    match arguments {
        [run, task, rest @ ..] if is_runner && run.literal() == Some("run") && is_task(task) => {
            rest
        }
        [task, rest @ ..] if is_runner && is_task(task) => rest,
        _ => arguments,
    }
}

/// The word, and what in it may be a path too: `--file=PATH`, `REV:PATH`, `@PATH`, or a name in
/// inline code.
fn names_in(word: &Word, touch: Touch) -> Vec<String> {
    let (Word::Literal(text) | Word::Glob(text)) = word else { return Vec::new() };
    let mut names = vec![text.clone()];
    if touch == Touch::Mention {
        let pieces = text
            .split(['=', ':', '@', '\'', '"', '{', '}', ','])
            .filter(|piece| piece.len() < text.len() && !piece.contains(char::is_whitespace));
        names.extend(pieces.filter(|piece| is_secret(Path::new(piece))).map(str::to_owned));
    }
    let name = text.rsplit('/').next().unwrap_or_default();
    if matches!(word, Word::Glob(_))
        && name.starts_with('.')
        && globset::Glob::new(name).is_ok_and(|glob| glob.compile_matcher().is_match(".env"))
    {
        names.push(".env".to_owned());
    }
    names.retain(|name| !name.is_empty() && name.len() < 4096);
    names
}
