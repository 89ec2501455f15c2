//! The short list of commands that only read. Whether their operands stay inside the workspace
//! is judged with the other paths.

use super::script::{SimpleCommand, Word};

/// The kind of a command that only reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReadOnly {
    Harmless,
    /// Harmless only where git has been told not to show secret files.
    Diff,
}

/// Each command, and the letters of the short options that it may have.
const PLAIN: [(&str, &str); 10] = [
    ("ls", "1aAdFhilrRsSt"),
    ("pwd", ""),
    ("true", ""),
    ("cd", ""),
    ("echo", "ne"),
    ("cat", "n"),
    ("head", "nc0123456789"),
    ("tail", "nc0123456789"),
    ("wc", "lwcm"),
    ("grep", "EFinvwclhHoqABC0123456789"),
];
/// The same for git's subcommands.
const GIT: [(&str, &str); 5] = [
    ("status", "sbu"),
    ("diff", "wU0123456789"),
    ("log", "n0123456789"),
    ("branch", "avr"),
    ("ls-files", ""),
];
/// The long options that any of git's subcommands may have.
const GIT_LONG: [&str; 16] = [
    "--",
    "--short",
    "--porcelain",
    "--branch",
    "--stat",
    "--numstat",
    "--name-only",
    "--name-status",
    "--cached",
    "--staged",
    "--no-color",
    "--oneline",
    "--graph",
    "--decorate",
    "--all",
    "--show-current",
];

impl SimpleCommand {
    /// What kind of read-only command this is. `None` if it is not known to be one.
    pub fn read_only(&self) -> Option<ReadOnly> {
        if !self.env.is_empty() {
            return None;
        }
        let words: Vec<&str> = self.words.iter().map(Word::literal).collect::<Option<_>>()?;
        match &words[..] {
            ["git", "--no-pager", rest @ ..] | ["git", rest @ ..] => look_up(rest, &GIT, &GIT_LONG),
            _ => look_up(&words, &PLAIN, &[]),
        }
    }
}

/// Checks a command's name, options and operands against one of the tables.
fn look_up(words: &[&str], table: &[(&str, &str)], long_options: &[&str]) -> Option<ReadOnly> {
    let (name, arguments) = words.split_first()?;
    let (_, letters) = table.iter().find(|(known, _)| known == name)?;
    let (options, operands): (Vec<&str>, Vec<&str>) =
        arguments.iter().partition(|word| word.starts_with('-'));
    for option in options {
        let is_short = option.len() > 1 && option[1..].chars().all(|c| letters.contains(c));
        if !is_short && !long_options.contains(&option) {
            return None;
        }
    }
    if operands.iter().any(|word| word.starts_with('~')) {
        return None;
    }
    match *name {
        "cd" if operands.len() != 1 => None,
        "branch" if !operands.is_empty() => None,
        "diff" if operands.iter().any(|word| may_name_object(word)) => None,
        "diff" => Some(ReadOnly::Diff),
        _ => Some(ReadOnly::Harmless),
    }
}

/// Whether this could be `REV:PATH` or an object's id. Both reach a file's content without its
/// name being seen.
fn may_name_object(word: &str) -> bool {
    let is_id = |piece: &str| piece.len() >= 4 && piece.chars().all(|c| c.is_ascii_hexdigit());
    word.contains(':') || word.split(['.', '^', '~', '-', 'g']).any(is_id)
}
