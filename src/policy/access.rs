//! What a call would do, in the terms that are judged.

use std::path::{Path, PathBuf};

use super::shell::{Part, Script, Word};
use crate::protocol::ToolKind;

/// Folders that a script may be in at once, after its `cd`s. With more, it is not understood.
const MOST_FOLDERS: usize = 16;
/// Their first argument, and one after `run`, is a task and no path: `cargo build`, `npm run test`.
const RUNNERS: [&str; 10] =
    ["cargo", "npm", "pnpm", "yarn", "go", "make", "git", "gradle", "mvn", "docker"];
/// An argument of theirs is often a pattern or a test's name.
const MATCHERS: [&str; 5] = ["grep", "rg", "jq", "yq", "cargo"];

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

#[derive(Clone, Debug, Default)]
pub struct Access {
    pub tool: String,
    pub kind: ToolKind,
    /// With every link followed.
    pub paths: Vec<(Touch, PathBuf)>,
    pub script: Option<Script>,
    /// It asks to run outside the sandbox.
    pub escalates: bool,
    /// It asks whatever it touches, unless a rule allows the tool.
    pub asks: Option<super::Why>,
}

impl Access {
    /// An access that touches no path, and asks for this reason.
    pub fn asking(why: super::Why) -> Self {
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
        let (mut folders, mut paths) =
            (vec![folder.to_owned()], vec![(Touch::Read, folder.to_owned())]);
        for part in script.parts.iter().filter(|part| part.program() == Some("cd")) {
            match &part.words[1..] {
                [Word::Literal(target)]
                    if !target.starts_with('-') && folders.len() < MOST_FOLDERS =>
                {
                    // `cd` takes `..` off the path as it was typed, which a link makes another folder.
                    script.unclear |= target.contains("..") && folders.len() > 1;
                    folders.extend(
                        folders.iter().map(|from| resolve(from, target)).collect::<Vec<_>>(),
                    );
                }
                _ => script.unclear = true,
            }
        }
        paths.extend(folders[1..].iter().map(|folder| (Touch::Enter, folder.clone())));
        // `event.key` in a search is named like a secret file, and is none.
        let is_pattern = |part: &Part, word: &str| {
            !script.unclear
                && part.program().is_some_and(|program| MATCHERS.contains(&program))
                && !word.contains(['/', ':', '='])
                && !word.starts_with(".env")
                && super::is_secret(Path::new(word))
                && !folders.iter().any(|folder| exists(&folder.join(word)))
        };
        let arguments = script
            .parts
            .iter()
            .filter(|part| part.program() != Some("echo") || script.parts.len() > 1)
            .flat_map(|part| {
                operands(part)
                    .iter()
                    .filter(move |word| !word.literal().is_some_and(|word| is_pattern(part, word)))
            });
        let words = arguments
            .chain(&script.reads)
            .map(|word| (Touch::Mention, word))
            .chain(script.writes.iter().map(|word| (Touch::Redirect, word)));
        for (touch, word) in words {
            for name in names_in(word, touch) {
                paths.extend(folders.iter().map(|folder| (touch, resolve(folder, &name))));
                // A link that is called `.env` holds what a `.env` does.
                paths.extend(
                    super::is_secret(Path::new(&name))
                        .then(|| (Touch::Mention, folder.join(&name))),
                );
            }
        }
        Self { paths, script: Some(script), ..Self::default() }
    }
}

/// The arguments that may be paths.
fn operands(part: &Part) -> &[Word] {
    let is_task =
        |word: &Word| word.literal().is_some_and(|word| word.chars().all(char::is_alphabetic));
    match (part.program().is_some_and(|program| RUNNERS.contains(&program)), &part.words[..]) {
        (true, [_, run, task, rest @ ..]) if run.literal() == Some("run") && is_task(task) => rest,
        (true, [_, task, rest @ ..]) if is_task(task) => rest,
        (_, words) => words.get(1..).unwrap_or_default(),
    }
}

/// The word, and what in it may be a path too: `--file=PATH`, `REV:PATH`, `@PATH`, or a name in inline code.
fn names_in(word: &Word, touch: Touch) -> Vec<String> {
    let (Word::Literal(text) | Word::Glob(text)) = word else { return Vec::new() };
    let mut names = vec![text.clone()];
    if touch == Touch::Mention {
        let pieces = text
            .split(['=', ':', '@', '\'', '"', '{', '}', ','])
            .filter(|piece| piece.len() < text.len() && !piece.contains(char::is_whitespace));
        names.extend(pieces.filter(|piece| super::is_secret(Path::new(piece))).map(str::to_owned));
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
