//! git's reading commands. An option that is not listed could write, run a program, or show a file
//! that git has been told to withhold, as `--text`, `--binary` and `log -L` do.

use super::script::{ReadOnly, SimpleCommand, Word};
use crate::text::is_among;

/// Each subcommand, and the letters of the short options that it may have.
const SUBCOMMANDS: [(&str, &str); 16] = [
    ("blame", "Lwsel,+"),
    ("branch", "avr"),
    ("describe", ""),
    ("diff", "wbpuUM"),
    ("grep", "nilLwvcEFPhHIABC"),
    ("log", "npiwUM"),
    ("ls-files", "cdmos"),
    ("ls-tree", "rdtl"),
    ("merge-base", ""),
    ("remote", "v"),
    ("rev-list", "n"),
    ("rev-parse", "q"),
    ("shortlog", "sne"),
    ("show", "swpUM"),
    ("status", "sbuno"),
    ("tag", "ln"),
];
/// The long options that any of them may have, with or without a value after `=`.
const LONG_OPTIONS: &str = "abbrev abbrev-commit abbrev-ref after all always author before branch \
    branches cached check color count date decorate diff-filter exclude-standard exit-code \
    first-parent follow format graph grep ignore-all-space ignored is-ancestor \
    is-inside-work-tree left-right list max-count merged merges name-only name-status no-color \
    no-ext-diff no-merged no-merges no-patch no-renames numstat oneline others patch porcelain \
    pretty quiet remotes reverse short shortstat show-current show-toplevel since skip sort \
    staged stat summary tags unified until untracked-files verbose verify word-diff";

/// A git command, taken apart.
pub struct GitCall<'a> {
    /// What `-C` names.
    pub folder: Option<&'a str>,
    pub subcommand: &'a str,
    options: Vec<&'a str>,
    /// The operands before any `--`: revisions, or paths.
    pub operands: Vec<&'a str>,
}

impl<'a> GitCall<'a> {
    fn parse(mut words: &[&'a str]) -> Option<Self> {
        let mut folder = None;
        loop {
            match words {
                ["--no-pager", rest @ ..] => words = rest,
                ["-C", named, rest @ ..] if folder.is_none() => {
                    folder = Some(*named);
                    words = rest;
                }
                _ => break,
            }
        }
        let (subcommand, arguments) = words.split_first()?;
        // Every word is checked as an option, since a `--` may be the value of the one before it.
        let options = arguments.iter().copied().filter(|word| word.starts_with('-')).collect();
        let before_paths = arguments.iter().copied().take_while(|word| *word != "--");
        let operands = before_paths.filter(|word| !word.starts_with('-')).collect();
        Some(Self { folder, subcommand, options, operands })
    }

    /// The names of objects whose content it may print. Each must turn out to be a commit, or
    /// nothing: a blob or a tree reaches a file's content without its path being seen.
    pub fn revisions(&self) -> Vec<&'a str> {
        let mut revisions = Vec::new();
        if matches!(self.subcommand, "show" | "diff" | "log") {
            for operand in &self.operands {
                let range = operand.split(':').next().unwrap_or_default();
                revisions.extend(range.split("..").map(|end| end.trim_start_matches(['.', '^'])));
            }
        }
        revisions.retain(|revision| !revision.is_empty());
        revisions
    }

    /// The paths in its `REVISION:PATH` operands.
    pub fn paths_in_revisions(&self) -> Vec<&'a str> {
        let pairs = self.operands.iter().filter_map(|operand| operand.split_once(':'));
        pairs.map(|(_, path)| path).collect()
    }

    fn has_only_known_options(&self, letters: &str) -> bool {
        self.options.iter().all(|option| match option.strip_prefix("--") {
            Some("") => true,
            Some(long) => {
                let name = long.split('=').next().unwrap_or_default();
                is_among(LONG_OPTIONS, name)
            }
            None => option[1..].chars().all(|c| c.is_ascii_digit() || letters.contains(c)),
        })
    }

    fn has_option(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.contains(option))
    }
}

impl SimpleCommand {
    /// Such as `checkout`, if it is a git command.
    pub fn git_subcommand(&self) -> Option<&str> {
        if self.program() != Some("git") {
            return None;
        }
        let words: Vec<&str> = self.words[1..].iter().map(Word::text).collect();
        Some(GitCall::parse(&words)?.subcommand)
    }

    /// `None` unless it is one of git's reading commands.
    pub fn git_call(&self) -> Option<GitCall<'_>> {
        if self.program() != Some("git") || self.read_only().is_none() {
            return None;
        }
        let words: Vec<&str> = self.words[1..].iter().map(Word::literal).collect::<Option<_>>()?;
        GitCall::parse(&words)
    }
}

/// The kind of the git command with these arguments.
pub fn read_only(words: &[&str]) -> Option<ReadOnly> {
    let call = GitCall::parse(words)?;
    if call.subcommand == "stash" {
        return (call.operands == ["list"] && call.options.is_empty())
            .then_some(ReadOnly::Harmless);
    }
    let (_, letters) = SUBCOMMANDS.iter().find(|(name, _)| *name == call.subcommand)?;
    if !call.has_only_known_options(letters) {
        return None;
    }
    let has_colon = call.operands.iter().any(|word| word.contains(':'));
    let last_word = words.last()?;
    let has_more_after_dashes = call.has_option(&["--"]) && *last_word != "--";
    // In `--grep -- BLOB`, what follows the dashes is a revision still.
    let takes_dashes = words.windows(2).any(|pair| pair[1] == "--" && takes_value(pair[0]));
    if takes_dashes {
        return None;
    }
    match call.subcommand {
        "branch" | "tag" | "remote" => {
            let has_names = !call.operands.is_empty() || has_more_after_dashes;
            let lists = call.subcommand != "remote"
                && matches!(call.options.first(), Some(&"--list" | &"-l"));
            (!has_names || lists).then_some(ReadOnly::Harmless)
        }
        // With a revision or the index, it would tell whether a withheld file matches.
        "grep" => (call.operands.len() == 1 && !call.has_option(&["--cached"]))
            .then_some(ReadOnly::Roaming),
        "show" => call.operands.iter().all(|word| is_plain_name(word)).then_some(ReadOnly::History),
        "diff" | "blame" | "log" | "rev-list" | "shortlog" if has_colon => None,
        "diff" | "blame" => Some(ReadOnly::History),
        _ if call.has_option(&["--patch", "--verbose", "--word-diff", "--check"]) => {
            Some(ReadOnly::History)
        }
        "log" if call.options.iter().any(|option| shows_patch(option)) => Some(ReadOnly::History),
        _ => Some(ReadOnly::Harmless),
    }
}

fn takes_value(option: &str) -> bool {
    let valued = "--after --author --before --date --diff-filter --grep --max-count --since --skip \
        --until -n";
    is_among(valued, option)
}

fn shows_patch(option: &str) -> bool {
    option.starts_with("--unified") || (!option.starts_with("--") && option.contains(['p', 'U']))
}

/// Whether a word is a revision, a path or `REVISION:PATH`, and none of git's other forms.
fn is_plain_name(word: &str) -> bool {
    let Some((revision, path)) = word.split_once(':') else { return true };
    !revision.is_empty() && !revision.contains('{') && !path.contains(':') && !path.contains("..")
}
