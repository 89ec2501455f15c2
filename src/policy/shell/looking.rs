//! The short list of commands that only look. Whether their operands stay inside the workspace
//! is judged with the other paths.

use super::{Part, Word};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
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
const GIT: [(&str, &str); 5] = [
    ("status", "sbu"),
    ("diff", "wU0123456789"),
    ("log", "n0123456789"),
    ("branch", "avr"),
    ("ls-files", ""),
];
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

impl Part {
    pub fn look(&self) -> Option<Look> {
        let words: Vec<&str> = self
            .words
            .iter()
            .map(Word::literal)
            .collect::<Option<_>>()
            .filter(|_| self.env.is_empty())?;
        let (table, long, words): (&[_], &[_], _) = match words[..] {
            ["git", "--no-pager", ..] => (&GIT, &GIT_LONG, &words[2..]),
            ["git", ..] => (&GIT, &GIT_LONG, &words[1..]),
            _ => (&PLAIN, &[], &words[..]),
        };
        let (name, arguments) = words.split_first()?;
        let (_, letters) = table.iter().find(|(known, _)| known == name)?;
        let (options, operands): (Vec<&str>, Vec<&str>) =
            arguments.iter().partition(|word| word.starts_with('-'));
        let known = |option: &&str| {
            long.contains(option)
                || (option.len() > 1 && option[1..].chars().all(|letter| letters.contains(letter)))
        };
        // `REV:PATH` and an object's id both reach a file's content without its name being seen.
        let names_object = |word: &&str| {
            word.contains(':')
                || word
                    .split(['.', '^', '~', '-', 'g'])
                    .any(|piece| piece.len() >= 4 && piece.chars().all(|c| c.is_ascii_hexdigit()))
        };
        let fits = match *name {
            "cd" => operands.len() == 1,
            "branch" => operands.is_empty(),
            "diff" => !operands.iter().any(names_object),
            _ => true,
        };
        (fits && options.iter().all(known) && !operands.iter().any(|word| word.starts_with('~')))
            .then_some(if *name == "diff" { Look::Diff } else { Look::Harmless })
    }
}
