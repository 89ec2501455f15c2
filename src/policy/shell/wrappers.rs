//! Commands that run other commands.

use super::{DEEPEST, Part, Script, Word};

/// Each wrapper's options that take a value, those that take none, and how many operands come
/// before the command. With any other option, it is not understood.
const WRAPPERS: [(&str, &[&str], &[&str], usize); 13] = [
    ("env", &["-u"], &["-i", "-"], 0),
    ("xargs", &["-n", "-P", "-L", "-d"], &["-0", "-r", "-t", "-n1"], 0),
    ("timeout", &["-s", "-k"], &["--preserve-status", "--foreground"], 1),
    ("nice", &["-n"], &[], 0),
    ("stdbuf", &[], &["-oL", "-eL", "-o0"], 0),
    ("time", &[], &["-p"], 0),
    ("nohup", &[], &[], 0),
    ("setsid", &[], &["-f", "-w"], 0),
    ("command", &[], &[], 0),
    ("builtin", &[], &[], 0),
    ("exec", &[], &[], 0),
    ("sudo", &["-u"], &["-n", "-E"], 0),
    ("doas", &["-u"], &["-n"], 0),
];
const SHELLS: [&str; 5] = ["bash", "sh", "dash", "zsh", "ksh"];
/// These run text, or change what later names mean.
const OPAQUE: [&str; 22] = [
    "eval",
    "source",
    ".",
    "trap",
    "alias",
    "hash",
    "enable",
    "shopt",
    "read",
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
];

impl Script {
    pub(super) fn add_part(&mut self, mut part: Part, depth: usize) {
        let Some(program) = part.program().filter(|_| depth <= DEEPEST).map(str::to_owned) else {
            self.unclear = true;
            return;
        };
        let name = program.rsplit('/').next().unwrap_or_default();
        let has = |wanted: &str| {
            part.words.iter().any(|word| word.literal().is_none_or(|word| word == wanted))
        };
        self.unclear |=
            OPAQUE.contains(&name) || (matches!(name, "printf" | "test" | "[") && has("-v"));
        let wraps = if SHELLS.contains(&name) {
            self.unwrap_shell(&part, depth)
        } else if let Some((_, valued, bare, operands)) =
            WRAPPERS.iter().find(|(known, ..)| *known == name)
        {
            self.unwrap(&part, name, [valued, bare], *operands, depth)
        } else {
            if name == "find" {
                self.unwrap_find(&part, depth);
            }
            false
        };
        // `./env` could be anything.
        part.transparent = wraps && name == program && !matches!(name, "sudo" | "doas");
        self.parts.push(part);
    }

    fn unwrap(
        &mut self,
        part: &Part,
        name: &str,
        [valued, bare]: [&[&str]; 2],
        operands: usize,
        depth: usize,
    ) -> bool {
        let (mut inner, mut rest) =
            (Part { env: part.env.clone(), ..Part::default() }, &part.words[1..]);
        while let Some(word) = rest.first().and_then(Word::literal) {
            let used = match word.split_once('=') {
                _ if valued.contains(&word) => 2,
                _ if word.starts_with('-') => {
                    self.unclear |= !bare.contains(&word) && word != "--";
                    1
                }
                Some((variable, value)) if matches!(name, "env" | "sudo") => {
                    inner.assign(variable, Some(value));
                    1
                }
                _ => break,
            };
            rest = rest.get(used..).unwrap_or_default();
        }
        inner.words = rest.get(operands..).unwrap_or_default().to_vec();
        self.unclear |= part.words[..part.words.len() - inner.words.len()]
            .iter()
            .any(|word| word.literal().is_none());
        if inner.words.is_empty() {
            return false;
        }
        inner.words.extend((name == "xargs").then_some(Word::Dynamic));
        self.add_part(inner, depth + 1);
        true
    }

    fn unwrap_shell(&mut self, part: &Part, depth: usize) -> bool {
        let words: Vec<Option<&str>> = part.words[1..].iter().map(Word::literal).collect();
        match words[..] {
            [Some("-c" | "-ec" | "-lc" | "-euc"), Some(source), ..]
                if !source.starts_with(['-', '+']) =>
            {
                self.unclear |= words.len() > 2;
                self.add_source(source, &part.env, depth + 1);
                true
            }
            // A script file is a program like any other.
            [Some(file), ..] if !file.starts_with(['-', '+']) && !file.starts_with("/dev/") => {
                false
            }
            _ => {
                self.unclear = true;
                false
            }
        }
    }

    fn unwrap_find(&mut self, part: &Part, depth: usize) {
        self.unclear |= part.words.contains(&Word::Dynamic);
        for action in part
            .words
            .split(|word| matches!(word.literal(), Some("-exec" | "-execdir" | "-ok" | "-okdir")))
            .skip(1)
        {
            let own = action.iter().take_while(|word| !matches!(word.literal(), Some(";" | "+")));
            let words = own
                .map(|word| {
                    if word.literal().is_some_and(|text| !text.contains("{}")) {
                        word.clone()
                    } else {
                        Word::Dynamic
                    }
                })
                .collect();
            self.add_part(Part { env: part.env.clone(), words, transparent: false }, depth + 1);
        }
    }
}
