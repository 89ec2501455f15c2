//! The commands that only read, known by their programs and options. Whether their operands stay
//! inside the workspace is judged with the other paths.

use super::script::{ReadOnly, SimpleCommand, Word};
use super::{filters, git};

/// Programs that no argument can make write or run anything. Beside each are the letters of the
/// options with which it opens files that it does not name.
const INERT: [(&str, &str); 39] = [
    (":", ""),
    ("basename", ""),
    ("break", ""),
    ("cat", ""),
    ("cksum", ""),
    ("cmp", ""),
    ("column", ""),
    ("comm", ""),
    ("continue", ""),
    ("cut", ""),
    ("dirname", ""),
    ("du", "X"),
    ("echo", ""),
    ("egrep", "rRdf"),
    ("expand", ""),
    ("false", ""),
    ("fgrep", "rRdf"),
    ("fold", ""),
    ("grep", "rRdf"),
    ("head", ""),
    ("ls", ""),
    ("md5sum", "c"),
    ("nl", ""),
    ("nproc", ""),
    ("paste", ""),
    ("pwd", ""),
    ("readlink", ""),
    ("realpath", ""),
    ("rev", ""),
    ("seq", ""),
    ("sha1sum", "c"),
    ("sha256sum", "c"),
    ("stat", ""),
    ("tac", ""),
    ("tr", ""),
    ("true", ""),
    ("uname", ""),
    ("wc", ""),
    ("which", ""),
];
/// Wrappers that leave their command's variables and folder as they are.
const PLAIN_WRAPPERS: [&str; 7] =
    ["timeout", "xargs", "nice", "ionice", "time", "stdbuf", "command"];
/// Programs that print their version without loading anything that a project names. `cargo`,
/// `yarn` and `go` first switch to the toolchain that the project asks for.
const VERSIONED: [&str; 16] = [
    "bash", "cc", "clang", "cmake", "g++", "gcc", "git", "java", "jq", "make", "node", "perl",
    "python", "python3", "rg", "ruby",
];
/// What `find` can do besides listing. Each `-exec` is judged as a command of its own.
const FIND_ACTIONS: [&str; 8] =
    ["-delete", "-execdir", "-ok", "-okdir", "-fls", "-fprint", "-fprint0", "-fprintf"];

impl SimpleCommand {
    /// What kind of read-only command this is. `None` if it is not known to be one.
    pub fn read_only(&self) -> Option<ReadOnly> {
        if !self.env.is_empty() {
            return None;
        }
        let program = self.program()?;
        let arguments = &self.words[1..];
        let literals: Option<Vec<&str>> = arguments.iter().map(Word::literal).collect();
        if self.transparent {
            let is_plain_shell =
                matches!(program, "bash" | "sh") && arguments.first()?.literal() == Some("-c");
            let is_plain = is_plain_shell || PLAIN_WRAPPERS.contains(&program);
            return is_plain.then_some(ReadOnly::Harmless);
        }
        match (program, literals.as_deref()) {
            (_, Some(["--version"])) if VERSIONED.contains(&program) => Some(ReadOnly::Harmless),
            ("node", Some(["-v"])) | ("python" | "python3", Some(["-V"])) => {
                Some(ReadOnly::Harmless)
            }
            ("cd", Some([folder])) if !folder.starts_with('-') => Some(ReadOnly::Harmless),
            ("command", Some(["-v", ..])) | ("type" | "sleep", Some(_)) => Some(ReadOnly::Harmless),
            // The parser has marked the script unclear if these could run anything.
            ("test" | "read" | "printf", _) => Some(ReadOnly::Harmless),
            ("git", Some(words)) => git::read_only(words),
            ("diff", _) | ("tail", None) => Some(ReadOnly::Roaming),
            _ => match INERT.iter().find(|(name, _)| *name == program) {
                Some((_, roaming)) => Some(inert_kind(program, literals.as_deref(), roaming)),
                None => checked_kind(program, arguments),
            },
        }
    }
}

fn inert_kind(program: &str, literals: Option<&[&str]>, roaming: &str) -> ReadOnly {
    let Some(words) = literals else { return ReadOnly::Roaming };
    if program != "echo" && (has_letter(words, roaming) || has_long_option(words)) {
        return ReadOnly::Roaming;
    }
    ReadOnly::Harmless
}

/// The kind of a program that only reads unless an argument tells it otherwise.
fn checked_kind(program: &str, arguments: &[Word]) -> Option<ReadOnly> {
    let words: Vec<&str> = arguments.iter().map(known_start).collect::<Option<_>>()?;
    let has_glob = arguments.iter().any(|word| word.literal().is_none());
    let operands = words.iter().filter(|word| !word.starts_with('-') || **word == "-").count();
    let lacks = |letters, names: &[&str]| !has_letter(&words, letters) && !has_name(&words, names);
    let only_reads = match program {
        "tail" => lacks("fF", &["follow"]),
        "rg" => lacks("z", &["pre", "hostname-bin", "search-zip"]),
        "find" => !words.iter().any(|word| FIND_ACTIONS.contains(word)),
        "tree" => lacks("oR", &[]),
        "file" => lacks("CzZ", &["compile", "uncompress", "uncompress-noreport"]),
        "sort" => lacks("oT", &["output", "compress-program", "temporary-directory"]),
        // A second operand is a file to write.
        "uniq" | "xxd" => !has_glob && operands <= 1 && !words.contains(&"--"),
        "od" | "hexdump" => !has_glob && lacks("f", &[]),
        "date" => words.iter().all(|word| word.starts_with('+') || *word == "-u"),
        "sed" => filters::sed_only_reads(arguments),
        "awk" | "gawk" | "mawk" => filters::awk_only_reads(arguments),
        "jq" => filters::jq_only_reads(arguments),
        _ => false,
    };
    if !only_reads {
        return None;
    }
    let roams = has_glob || has_long_option(&words) || matches!(program, "rg" | "find" | "file");
    Some(if roams { ReadOnly::Roaming } else { ReadOnly::Harmless })
}

/// The text of a word that cannot turn into an option. `*.py` can, beside a file `-o.py`.
fn known_start(word: &Word) -> Option<&str> {
    match word {
        Word::Literal(text) => Some(text),
        Word::Glob(text)
            if text.starts_with(|c: char| c.is_alphanumeric() || "./_".contains(c)) =>
        {
            Some(text)
        }
        Word::Glob(_) | Word::Dynamic => None,
    }
}

/// Whether a short option has one of these letters.
fn has_letter(words: &[&str], letters: &str) -> bool {
    let mut short = words.iter().filter(|word| word.starts_with('-') && !word.starts_with("--"));
    short.any(|option| option.contains(|c| letters.contains(c)))
}

/// Whether a long option is one of these, or is short for one.
fn has_name(words: &[&str], names: &[&str]) -> bool {
    words.iter().filter_map(|word| word.strip_prefix("--")).any(|option| {
        let given = option.split('=').next().unwrap_or_default();
        !given.is_empty() && names.iter().any(|name| name.starts_with(given))
    })
}

/// Any long option may name a file in its value, or a list of files.
fn has_long_option(words: &[&str]) -> bool {
    words.iter().any(|word| word.starts_with("--") && *word != "--" && !word.starts_with("--color"))
}
