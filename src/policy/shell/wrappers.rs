//! Commands that run other commands.

use super::script::{SimpleCommand, Word};
use super::spelling::is_plain_variable;

/// A program that runs the command in its arguments. With an option that is not listed, it is not
/// understood.
struct Wrapper {
    name: &'static str,
    /// The options that take a value.
    valued: &'static [&'static str],
    /// The options that take none.
    flags: &'static [&'static str],
    /// How many operands come before the command.
    operands: usize,
}

const WRAPPERS: [Wrapper; 21] = [
    Wrapper { name: "env", valued: &["-u"], flags: &["-i", "-"], operands: 0 },
    Wrapper {
        name: "xargs",
        valued: &["-n", "-P", "-L", "-d", "-I"],
        flags: &["-0", "-r", "-t", "-n1", "-I{}"],
        operands: 0,
    },
    Wrapper {
        name: "timeout",
        valued: &["-s", "-k"],
        flags: &["--preserve-status", "--foreground"],
        operands: 1,
    },
    Wrapper { name: "nice", valued: &["-n"], flags: &[], operands: 0 },
    Wrapper {
        name: "ionice",
        valued: &["-c", "-n"],
        flags: &["-t", "-c2", "-c3", "-n7"],
        operands: 0,
    },
    Wrapper { name: "chrt", valued: &[], flags: &["-b", "-i", "-o", "-f", "-r"], operands: 1 },
    Wrapper { name: "taskset", valued: &[], flags: &["-c", "-a"], operands: 1 },
    Wrapper { name: "chronic", valued: &[], flags: &["-e", "-v"], operands: 0 },
    Wrapper { name: "unbuffer", valued: &[], flags: &["-p"], operands: 0 },
    Wrapper { name: "caffeinate", valued: &["-t"], flags: &["-d", "-i", "-s"], operands: 0 },
    Wrapper { name: "eatmydata", valued: &[], flags: &[], operands: 0 },
    Wrapper { name: "fakeroot", valued: &[], flags: &[], operands: 0 },
    Wrapper { name: "stdbuf", valued: &[], flags: &["-oL", "-eL", "-o0"], operands: 0 },
    Wrapper { name: "time", valued: &[], flags: &["-p"], operands: 0 },
    Wrapper { name: "nohup", valued: &[], flags: &[], operands: 0 },
    Wrapper { name: "setsid", valued: &[], flags: &["-f", "-w"], operands: 0 },
    Wrapper { name: "command", valued: &[], flags: &[], operands: 0 },
    Wrapper { name: "builtin", valued: &[], flags: &[], operands: 0 },
    Wrapper { name: "exec", valued: &[], flags: &[], operands: 0 },
    Wrapper { name: "sudo", valued: &["-u"], flags: &["-n", "-E"], operands: 0 },
    Wrapper { name: "doas", valued: &["-u"], flags: &["-n"], operands: 0 },
];
const SHELLS: [&str; 5] = ["bash", "sh", "dash", "zsh", "ksh"];
/// These run text, or change what later names mean.
const OPAQUE: [&str; 29] = [
    "eval",
    "source",
    ".",
    "trap",
    "alias",
    "hash",
    "enable",
    "shopt",
    "mapfile",
    "readarray",
    "let",
    "getopts",
    "coproc",
    "pushd",
    "popd",
    "watch",
    "parallel",
    "su",
    "busybox",
    "flock",
    "script",
    "strace",
    "ltrace",
    "unshare",
    "nsenter",
    "chroot",
    "prlimit",
    "setpriv",
    "systemd-run",
];

/// Something that a command runs in turn.
pub enum Inner {
    Command(SimpleCommand),
    /// Shell source, which has yet to be parsed.
    Source(String),
}

/// What a command runs besides itself.
#[derive(Default)]
pub struct Wrapping {
    pub inner: Vec<Inner>,
    /// It does nothing but run `inner`.
    pub transparent: bool,
    /// It may run something that is not in `inner`.
    pub unclear: bool,
}

/// Looks in a command's arguments for other commands.
pub fn inspect(command: &SimpleCommand) -> Wrapping {
    let Some(program) = command.program() else {
        return Wrapping { unclear: true, ..Wrapping::default() };
    };
    let name = &*command.plain_name();
    let mut wrapping = if SHELLS.contains(&name) {
        inspect_shell(command)
    } else if name == "command" && command.words.get(1).and_then(Word::literal) == Some("-v") {
        // It only looks the name up.
        Wrapping::default()
    } else if let Some(wrapper) = WRAPPERS.iter().find(|wrapper| wrapper.name == name) {
        inspect_wrapper(command, wrapper)
    } else if name == "find" {
        inspect_find(command)
    } else {
        Wrapping { unclear: is_opaque(name, command), ..Wrapping::default() }
    };
    // `./env` could be anything, and `sudo` changes what its command can do.
    if name != program || matches!(name, "sudo" | "doas") {
        wrapping.transparent = false;
    }
    wrapping
}

fn is_opaque(name: &str, command: &SimpleCommand) -> bool {
    // `-v` takes a variable's name, and bash runs what is in that name's subscript.
    let may_be_v = |word: &Word| word.literal().is_none_or(|word| word == "-v");
    let is_plain_target =
        |word: &Word| word.literal().is_some_and(|word| word == "-r" || is_plain_variable(word));
    let arguments = &command.words[1..];
    match name {
        "printf" => arguments.first().is_some_and(|format| {
            format.literal().is_none_or(|text| text.starts_with('-') || sets_variable(text))
        }),
        "test" | "[" => arguments.iter().any(may_be_v),
        "read" => !arguments.iter().all(is_plain_target),
        _ => OPAQUE.contains(&name),
    }
}

/// Whether a format of `printf` has `%n`, which assigns to the variable that its argument names.
fn sets_variable(format: &str) -> bool {
    let is_modifier = |c: char| (!c.is_alphabetic() && c != '\\') || "hjlLtz".contains(c);
    format.split('%').skip(1).any(|rest| rest.trim_start_matches(is_modifier).starts_with('n'))
}

fn inspect_wrapper(command: &SimpleCommand, wrapper: &Wrapper) -> Wrapping {
    let mut wrapping = Wrapping::default();
    let mut inner = SimpleCommand { env: command.env.clone(), ..SimpleCommand::default() };
    let mut at = 1;
    while let Some(word) = command.words.get(at).and_then(Word::literal) {
        if wrapper.valued.contains(&word) {
            at += 2;
        } else if word.starts_with('-') {
            wrapping.unclear |= !wrapper.flags.contains(&word) && word != "--";
            at += 1;
        } else if matches!(wrapper.name, "env" | "sudo")
            && let Some((variable, value)) = word.split_once('=')
        {
            inner.assign(variable, Some(value));
            at += 1;
        } else {
            break;
        }
    }
    let (own, wrapped) = command.words.split_at((at + wrapper.operands).min(command.words.len()));
    wrapping.unclear |= own.iter().any(|word| word.literal().is_none());
    if wrapped.is_empty() {
        return wrapping;
    }
    inner.words = wrapped.to_vec();
    if wrapper.name == "xargs" {
        // It adds arguments from its input, at the end or in place of a mark.
        let given = own.iter().skip_while(|word| word.literal() != Some("-I")).nth(1);
        let mark = given.and_then(Word::literal).unwrap_or("{}");
        let has_mark = own.iter().filter_map(Word::literal).any(|word| word.starts_with("-I"));
        wrapping.unclear |=
            own.iter().filter_map(Word::literal).filter(|word| word.starts_with("-I")).count() > 1;
        for word in &mut inner.words {
            if has_mark && word.literal().is_none_or(|text| text.contains(mark)) {
                *word = Word::Dynamic;
            }
        }
        inner.words.push(Word::Dynamic);
    }
    wrapping.inner.push(Inner::Command(inner));
    wrapping.transparent = true;
    wrapping
}

fn inspect_shell(command: &SimpleCommand) -> Wrapping {
    let words: Vec<Option<&str>> = command.words[1..].iter().map(Word::literal).collect();
    let is_option = |word: &str| word.starts_with(['-', '+']);
    match words[..] {
        [Some("-c" | "-ec" | "-lc" | "-euc"), Some(source), ..] if !is_option(source) => Wrapping {
            inner: vec![Inner::Source(source.to_owned())],
            transparent: true,
            unclear: words.len() > 2,
        },
        // A script file is a program like any other.
        [Some(file), ..] if !is_option(file) && !file.starts_with("/dev/") => Wrapping::default(),
        _ => Wrapping { unclear: true, ..Wrapping::default() },
    }
}

/// Each `-exec` of `find` runs a command, in which `{}` stands for a file's name.
fn inspect_find(command: &SimpleCommand) -> Wrapping {
    let starts_action =
        |word: &Word| matches!(word.literal(), Some("-exec" | "-execdir" | "-ok" | "-okdir"));
    let mut inner = Vec::new();
    for action in command.words.split(starts_action).skip(1) {
        let mut run = SimpleCommand { env: command.env.clone(), ..SimpleCommand::default() };
        for word in action {
            match word.literal() {
                Some(";") => break,
                Some("+") if run.words.last() == Some(&Word::Dynamic) => break,
                Some(text) if !text.contains("{}") => run.words.push(word.clone()),
                _ => run.words.push(Word::Dynamic),
            }
        }
        inner.push(Inner::Command(run));
    }
    Wrapping { inner, transparent: false, unclear: command.words.contains(&Word::Dynamic) }
}
