//! Telling from a command's output that the sandbox stopped it, and what would help.
//!
//! The exit status says nothing, since a pipe or `|| true` hides it. A line counts if it is shaped
//! like a program's own complaint, and if this sandbox does close what it complains of.

use std::path::{Path, PathBuf};

use super::git_guard::REFUSAL;
use crate::net::UNREACHED;
use crate::policy::{Policy, Script};
use crate::sys::sandbox::{Backend, KNOWS_MOVES, KNOWS_UNIX_SOCKETS, Sandbox, backend};
use crate::text::t;
use crate::workspace::real_path;

const NO_NETWORK: [&str; 10] = [
    "nodename nor servname",
    "unknownhostexception",
    "network is unreachable",
    "could not resolve host",
    "couldn't resolve host",
    "in name resolution",
    "eai_again",
    "enetunreach",
    "failed to lookup address",
    "dial tcp: lookup",
];
const NO_WRITING: [&str; 4] = ["read-only file system", "erofs", "resource busy", "ebusy"];
/// How Node reports that it could not make a folder with its parents, whatever the cause.
const NODE_MKDIR: &str = "no such file or directory, mkdir '";
const NO_ACCESS: [&str; 2] = ["permission denied", "eacces"];
const NOT_FOUND: [&str; 1] = ["no such file or directory"];
const NOT_PERMITTED: [&str; 2] = ["operation not permitted", "eperm"];
const SOCKETS: [&str; 5] = ["socket", "listen ", ".sock", "dial unix", "connect "];
/// Programs whose output is the text of files. Only what starts with their name is their own.
const PRINTERS: [&str; 17] = [
    "cat", "head", "tail", "grep", "rg", "sed", "awk", "echo", "printf", "sort", "uniq", "cut",
    "jq", "diff", "cd", "true", "sleep",
];
const ESCALATE: &str = "If that is needed, call again with `escalate`";
const OPEN_NETWORK: &str = "The user can open it with `/network on` or --network";

/// What the sandbox kept a command from.
#[derive(Debug, PartialEq)]
pub enum Denial {
    /// git would have changed closed files, and was not run.
    Checkout,
    /// A path that a deny rule closes.
    Rule(PathBuf),
    /// git had to read a file that this deny rule closes.
    GitRead { path: PathBuf, rule: String },
    /// A store of credentials, or one of elpis's own files.
    Hidden(PathBuf),
    /// Writing, with the path if the complaint has one.
    Write(Option<PathBuf>),
    /// The network, for a program that does not use the proxy.
    Unproxied,
    /// The network, where there are no namespaces to put a proxy in.
    Network,
    /// Any port at all, where there is no private loopback.
    Port,
    /// Any Unix socket at all, under an older Landlock.
    UnixSocket,
    /// Moving a file to another folder, under the first Landlock.
    Move,
}

/// A command that has run in a sandbox.
pub struct Attempt<'a> {
    pub line: &'a str,
    pub folder: &'a Path,
    pub sandbox: &'a Sandbox,
    pub policy: &'a Policy,
}

impl Attempt<'_> {
    /// The first denial that the output shows.
    pub fn denial(&self, output: &str) -> Option<Denial> {
        let mentions_sockets = has_any(&output.to_lowercase(), &SOCKETS);
        self.first_complaint(output, |line| self.complaint(line, mentions_sockets))
    }

    /// Whether the output shows that it could not open a file.
    pub fn was_refused_a_file(&self, output: &str) -> bool {
        let is_seatbelt = backend() == Backend::Seatbelt;
        let words = if is_seatbelt { ": Operation not permitted" } else { ": Permission denied" };
        let refusal = |line: &str| line.contains(words).then_some(());
        self.first_complaint(output, refusal).is_some()
    }

    /// What `read` makes of the first line that it knows, and that is no file's text.
    fn first_complaint<T>(&self, output: &str, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut printers = None;
        for line in output.lines() {
            if is_excerpt(line) || self.line.contains(line.trim()) {
                continue;
            }
            let Some(denial) = read(line) else { continue };
            match printers.get_or_insert_with(|| self.only_printers()) {
                Some(names) if !names.iter().any(|name| is_from(line, name)) => {}
                Some(_) | None => return Some(denial),
            }
        }
        None
    }

    /// The command's programs and its shell, if all they do is print text.
    fn only_printers(&self) -> Option<Vec<String>> {
        let mut names = vec!["bash".to_owned(), "sh".to_owned()];
        for command in &Script::parse(self.line, &[]).commands {
            let program = command.program()?;
            let verb = command.words.get(1).and_then(|word| word.literal());
            let shows_history = program == "git" && matches!(verb, Some("log" | "show" | "diff"));
            let only_reads = program != "git" && command.read_only().is_some();
            if !PRINTERS.contains(&program) && !shows_history && !only_reads {
                return None;
            }
            names.push(program.to_owned());
        }
        Some(names)
    }

    fn complaint(&self, line: &str, mentions_sockets: bool) -> Option<Denial> {
        if line.starts_with(REFUSAL) {
            return Some(Denial::Checkout);
        }
        if let Some(name) = unread_by_git(line) {
            let path = self.policy.project.join(name);
            if let Some(rule) = self.policy.rule_against_reading(&path) {
                return Some(Denial::GitRead { rule: rule.to_owned(), path });
            }
        }
        let lower = line.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| states(&lower, phrase));
        if says(&NO_NETWORK) && !self.sandbox.network && !line.contains(UNREACHED) {
            let has_proxy = self.sandbox.namespaces.is_some() || backend() == Backend::Seatbelt;
            return Some(if has_proxy { Denial::Unproxied } else { Denial::Network });
        }
        if says(&["cross-device link", "exdev"]) && backend().is_landlock_before(KNOWS_MOVES) {
            return Some(Denial::Move);
        }
        if says(&NOT_PERMITTED) && mentions_sockets {
            let has_ports = self.sandbox.network || self.sandbox.namespaces.is_some();
            let lacks_unix = backend().is_landlock_before(KNOWS_UNIX_SOCKETS);
            let is_about_unix = has_any(&lower, &["unix", ".sock", ".pipe"]);
            if lacks_unix && (has_ports || is_about_unix) {
                return Some(Denial::UnixSocket);
            }
            if backend() == Backend::Seatbelt && !has_ports {
                return Some(Denial::Unproxied);
            }
            if !has_ports {
                return Some(Denial::Port);
            }
        }
        let is_about_writing = says(&NO_WRITING) || lower.contains(NODE_MKDIR);
        // Seatbelt has the same words for all that it refuses.
        let is_seatbelts = backend() == Backend::Seatbelt && says(&NOT_PERMITTED);
        if !is_about_writing && !says(&NO_ACCESS) && !is_seatbelts {
            return if says(&NOT_FOUND) { self.hidden_by_rule(line) } else { None };
        }
        let paths = self.paths_in(line);
        for path in &paths {
            if self.policy.closure(path).is_some() && !self.sandbox.can_write(path) {
                return Some(Denial::Rule(path.clone()));
            }
            if self.sandbox.hidden.iter().any(|hidden| path.starts_with(hidden)) {
                return Some(Denial::Hidden(path.clone()));
            }
        }
        // With mounts, a write is refused as read-only, so a lack of permission is the file's own.
        if !is_about_writing && self.sandbox.namespaces.is_some() {
            return None;
        }
        let closed = paths.into_iter().rfind(|path| !self.sandbox.can_write(path));
        // cargo, for one, gives the path and the cause on separate lines.
        let is_bare_cause = lower.contains("read-only file system (os error");
        (closed.is_some() || is_bare_cause).then_some(Denial::Write(closed))
    }

    /// A file that was not found since its folder shows only stand-ins.
    fn hidden_by_rule(&self, line: &str) -> Option<Denial> {
        let is_hidden =
            |path: &PathBuf| path.exists() && self.policy.rule_against_reading(path).is_some();
        self.paths_in(line).into_iter().find(is_hidden).map(Denial::Rule)
    }

    /// The words of a complaint that may be paths, without the name of the program that makes it.
    fn paths_in(&self, line: &str) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for word in line.split([' ', ':', ',', '(', ')']).skip(1) {
            let name = word.trim_matches(['\'', '"', '`', '‘', '’']);
            let path = self.folder.join(name);
            if !name.is_empty() && (name != word || name.contains('/') || path.exists()) {
                paths.push(real_path(&path).unwrap_or(path));
            }
        }
        paths
    }
}

impl Denial {
    pub fn for_model(&self) -> String {
        match self {
            Self::Checkout => format!(
                "The sandbox stopped git before it changed anything: those files are outside the \
                 workspace, or closed by a rule. {ESCALATE}"
            ),
            Self::Rule(path) => format!(
                "One of the user's deny rules closes {}. Do without it, or ask the user",
                path.display()
            ),
            Self::GitRead { path, rule } => format!(
                "git cannot read {}, which is closed by the user's rule: deny {rule}. Leave it \
                 out by naming the other paths, as in `git add PATH`, and commit without `-a`. If \
                 it must be included, call again with `escalate`",
                path.display()
            ),
            Self::Hidden(path) => {
                format!("The sandbox hides {}, which may hold secrets. {ESCALATE}", path.display())
            }
            Self::Write(path) => format!(
                "The sandbox refused a write{}, so the work may be incomplete. {ESCALATE}",
                path.as_ref().map(|path| format!(" to {}", path.display())).unwrap_or_default()
            ),
            Self::Unproxied => format!(
                "In the sandbox, only programs that obey HTTPS_PROXY have the network. {OPEN_NETWORK}"
            ),
            Self::Network => format!(
                "In the sandbox, without user namespaces no program has the network. {OPEN_NETWORK}"
            ),
            Self::Port => format!(
                "This system has no user namespaces, so the sandbox allows no port, not even a \
                 local one. {ESCALATE}"
            ),
            Self::UnixSocket => format!(
                "This kernel's Landlock is too old to tell Unix sockets apart, so the sandbox \
                 allows none. {ESCALATE}"
            ),
            Self::Move => format!(
                "This kernel's Landlock refuses to move or link a file into another folder, and \
                 calls that cross-device. {ESCALATE}"
            ),
        }
    }

    pub fn for_user(&self) -> String {
        match self {
            Self::Checkout => t!("denial.checkout"),
            Self::Rule(path) | Self::GitRead { path, .. } => {
                t!("denial.rule", path = path.display())
            }
            Self::Hidden(path) => t!("denial.hidden", path = path.display()),
            Self::Write(Some(path)) => t!("denial.write", path = path.display()),
            Self::Write(None) => t!("sandbox.denial"),
            Self::Unproxied => t!("network.no_proxy"),
            Self::Network => t!("network.no_namespaces"),
            Self::Port => t!("denial.port"),
            Self::UnixSocket => t!("shortcoming.unix"),
            Self::Move => t!("shortcoming.moves"),
        }
    }
}

/// The file that git says it could not take in, from the top of the checkout.
fn unread_by_git(line: &str) -> Option<&str> {
    let complaint = line.strip_prefix("error: ")?;
    if let Some(opened) = complaint.strip_prefix("open(\"") {
        return opened.strip_suffix("\"): Permission denied");
    }
    let (name, cause) = complaint.rsplit_once(": ")?;
    has_any(cause, &["can only add regular files", "unsupported file type"]).then_some(name)
}

fn has_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

/// Whether the line has the phrase as words of their own, and not as the start of a quotation.
fn states(line: &str, phrase: &str) -> bool {
    // Nearly no line has it, and this is much quicker to set up than a search for its places.
    if !line.contains(phrase) {
        return false;
    }
    line.match_indices(phrase).any(|(at, _)| {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let before = &line[..at];
        let is_quoted = before.ends_with(['"', '\'', '`']) && !before.ends_with("message: \"");
        let is_part = before.ends_with(is_in_word) || before.ends_with('.');
        !is_quoted && !is_part && !line[at + phrase.len()..].starts_with(is_in_word)
    })
}

/// Whether it is a line of a diff or a comment, or a search's `FILE:NUMBER:TEXT`.
fn is_excerpt(line: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let mut starts = line.split(':').take(2);
    line.starts_with(['+', '-', '>'])
        || line.trim_start().starts_with("//")
        || starts.any(is_number)
}

fn is_from(line: &str, program: &str) -> bool {
    let speaker = line.split(':').next().unwrap_or_default();
    speaker.rsplit('/').next() == Some(program)
}
