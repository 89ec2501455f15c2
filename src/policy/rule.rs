//! `TOOL` or `TOOL(PATTERN)`, and what it matches.

use std::path::{Path, PathBuf};

/// Programs whose first operand says what they do.
const WITH_SUBCOMMANDS: [&str; 8] = ["cargo", "docker", "gh", "git", "go", "kubectl", "npm", "pip"];

use super::hosts::{HostPattern, NETWORK};
use super::line::LinePattern;
use super::path_pattern::PathPattern;
use super::secret::is_secret;
use super::shell::{Script, SimpleCommand, Word};
use super::wildcard::{Wildcard, split_words};
use crate::config::RuleLine;
use crate::protocol::{Effect, Failure, MCP_PREFIX, Result, ToolKind};
use crate::text::{self, t};

/// One allow, ask or deny rule, parsed. Without a pattern it is bare: about every use of its tool.
#[derive(Clone, Debug)]
pub struct Rule {
    pub written: RuleLine,
    /// One, unless it is another agent's rule, whose tool may stand for several of ours.
    tools: Vec<Wildcard>,
    /// The kinds of the built-in tools that it names.
    kinds: Vec<ToolKind>,
    pattern: Option<Pattern>,
}

#[derive(Clone, Debug)]
enum Pattern {
    Path(PathPattern),
    Command(Vec<Wildcard>),
    Line(LinePattern),
    Host(HostPattern),
}

/// What another agent's rule is about, besides its tools.
pub enum Subject {
    Anything,
    /// A glob, absolute or from the workspace. In a rule that restricts, it ignores case.
    Path(String),
    /// A command, in which a `*` may span words.
    Line(String),
    Host(String),
}

/// The folders from which relative patterns start.
#[derive(Clone, Copy)]
pub struct Starts<'a> {
    pub workspace: &'a Path,
    pub project: &'a Path,
    /// They and the path in question have been `folded`.
    pub is_folded: bool,
}

/// How surely a restricting rule is about a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    Maybe,
    Yes,
}

impl Rule {
    /// `~` in a path stands for `user_home`. `tools` are the built-in ones, by name and kind.
    pub fn parse(written: RuleLine, user_home: &Path, tools: &[(&str, ToolKind)]) -> Result<Self> {
        let bad = || {
            Failure::settings(t!("rules.bad_rule", rule = written.text, source = written.source))
        };
        let (tool, pattern) = split_rule(&written.text).ok_or_else(bad)?;
        if let Some(right) = pattern.and_then(|it| right_form(tool, it, written.effect)) {
            let RuleLine { text, source, .. } = &written;
            let message = t!("rules.misspelt", rule = text, source = source, right = right);
            return Err(Failure::settings(message));
        }
        let mut tool = tool.to_ascii_lowercase();
        // A server's name stands for all its tools.
        if tool
            .strip_prefix(MCP_PREFIX)
            .is_some_and(|rest| !rest.contains("__") && !rest.contains('*'))
        {
            tool += "__*";
        }
        let pattern = match pattern {
            _ if tool == NETWORK => {
                let no_host = t!("rules.bad_host", rule = written.text, source = written.source);
                let hosts = HostPattern::parse(pattern.unwrap_or("*"));
                Some(Pattern::Host(hosts.ok_or(Failure::settings(no_host))?))
            }
            None => None,
            Some(pattern) if tools.contains(&(&tool, ToolKind::Fetch)) => {
                Some(Pattern::Host(HostPattern::parse(pattern).ok_or_else(bad)?))
            }
            Some(pattern) if tools.contains(&(&tool, ToolKind::Run)) => {
                Some(Pattern::Command(split_words(pattern).ok_or_else(bad)?))
            }
            Some(pattern) => {
                Some(Pattern::Path(PathPattern::parse(pattern, user_home).ok_or_else(bad)?))
            }
        };
        Ok(Self::new(written, &[&tool], pattern, tools))
    }

    /// Another agent's rule about the tools `named`. `None` if its subject cannot be matched.
    pub fn imported(
        written: RuleLine,
        named: &[&str],
        subject: Subject,
        tools: &[(&str, ToolKind)],
    ) -> Option<Self> {
        let restricts = written.effect != Effect::Allow;
        let pattern = match subject {
            Subject::Anything => None,
            Subject::Path(glob) => Some(Pattern::Path(PathPattern::of_glob(&glob, restricts)?)),
            Subject::Line(line) if restricts => Some(Pattern::Line(LinePattern::generous(&line))),
            Subject::Line(line) => Some(Pattern::Line(LinePattern::strict(&line)?)),
            Subject::Host(host) => Some(Pattern::Host(HostPattern::parse(&host)?)),
        };
        Some(Self::new(written, named, pattern, tools))
    }

    fn new(
        written: RuleLine,
        named: &[&str],
        pattern: Option<Pattern>,
        builtins: &[(&str, ToolKind)],
    ) -> Self {
        let tools = named.iter().map(|name| Wildcard::parse(&name.to_ascii_lowercase())).collect();
        let mut rule = Self { written, tools, kinds: Vec::new(), pattern };
        for (name, kind) in builtins {
            if rule.names(name) {
                rule.kinds.push(*kind);
            }
        }
        rule
    }

    /// Has a rule that restricts an absolute path also hold where that path really is.
    pub fn follow_links(&mut self, real: impl Fn(&str) -> PathBuf) {
        if let Some(Pattern::Path(pattern)) = &mut self.pattern
            && self.written.effect != Effect::Allow
        {
            pattern.follow_links(real);
        }
    }

    /// Whether it names a built-in tool of this kind.
    pub fn names_kind(&self, kind: ToolKind) -> bool {
        self.kinds.contains(&kind)
    }

    /// Whether it names a tool that shows what files hold.
    pub(super) fn is_about_reading(&self) -> bool {
        self.names_kind(ToolKind::Read) || self.names_kind(ToolKind::Search)
    }

    pub(super) fn path_pattern(&self) -> Option<&str> {
        let Some(Pattern::Path(glob)) = &self.pattern else { return None };
        Some(glob.text())
    }

    pub fn names(&self, tool: &str) -> bool {
        let tool = tool.to_ascii_lowercase();
        let restricts = self.written.effect != Effect::Allow;
        let fits =
            |named: &Wildcard| named.matches(&tool) || (restricts && was_named(&tool, named));
        self.tools.iter().any(fits)
    }

    /// Whether its pattern is itself the name of a secret file.
    pub(super) fn names_secret(&self) -> bool {
        let pattern = self.written.text.split(['(', ')']).nth(1);
        pattern.is_some_and(|pattern| is_secret(Path::new(pattern)))
    }

    pub fn is_about_network(&self) -> bool {
        self.hosts().is_some()
    }

    /// Whether it is about the pages that the model reads, and says nothing of commands.
    pub fn is_only_about_pages(&self) -> bool {
        self.kinds == [ToolKind::Fetch]
    }

    pub(super) fn hosts(&self) -> Option<&HostPattern> {
        let Some(Pattern::Host(hosts)) = &self.pattern else { return None };
        Some(hosts)
    }

    pub fn is_bare(&self) -> bool {
        self.pattern.is_none()
    }

    /// A relative pattern in the rules file starts at the project's root, and any other at the
    /// workspace. One that restricts holds from both, and one that allows, even `**`, never
    /// reaches outside the workspace. A leading `/` is the file system's root, and in a rule that
    /// restricts also either of those two, as it would be in `.gitignore`.
    pub fn covers_path(&self, path: &Path, starts: Starts) -> bool {
        let Some(Pattern::Path(glob)) = &self.pattern else { return false };
        let Starts { workspace, project, is_folded } = starts;
        let fits = |path: &Path| glob.covers(path, is_folded);
        let fits_from = |base| path.strip_prefix(base).is_ok_and(fits);
        let fits_rooted =
            |base| path.strip_prefix(base).is_ok_and(|inside| fits(&Path::new("/").join(inside)));
        let is_absolute = glob.is_absolute();
        match self.written {
            RuleLine { effect: Effect::Allow, .. } if is_absolute => fits(path),
            _ if is_absolute => fits(path) || fits_rooted(workspace) || fits_rooted(project),
            RuleLine { effect: Effect::Allow, line: None, .. } => fits_from(workspace),
            RuleLine { effect: Effect::Allow, .. } => {
                path.starts_with(workspace) && fits_from(project)
            }
            _ => fits_from(workspace) || (project != workspace && fits_from(project)),
        }
    }

    /// The part of its path pattern that comes before any wildcard.
    pub(super) fn literal_start(&self) -> Option<PathBuf> {
        let Some(Pattern::Path(glob)) = &self.pattern else { return None };
        Some(glob.literal_start())
    }

    /// The words of its pattern, if it is about commands.
    fn words(&self) -> Option<&[Wildcard]> {
        match self.pattern.as_ref()? {
            Pattern::Command(words) => Some(words),
            Pattern::Line(line) => Some(&line.words),
            Pattern::Path(_) | Pattern::Host(_) => None,
        }
    }

    /// Word for word, variables included.
    pub fn allows(&self, command: &SimpleCommand) -> bool {
        let Some(pattern) = self.words() else { return false };
        let words: Vec<&Word> = command.env.iter().chain(&command.words).collect();
        // A `*` stands for arguments, never for a variable that the rule does not name.
        let names_env = command.env.is_empty()
            || pattern
                .get(..command.env.len())
                .is_some_and(|start| start.iter().all(|word| word.0[0].contains('=')));
        if let Some(Pattern::Line(line)) = &self.pattern {
            return names_env && line.allows(&words);
        }
        (names_env || matches!(pattern, [only] if only.is_any())) && matches(pattern, &words)
    }

    /// Whether it restricts something that only a script's text shows, such as a pipe.
    pub(super) fn restricts_text(&self, script: &Script) -> bool {
        matches!(&self.pattern, Some(Pattern::Line(line)) if line.is_typed_in(&script.source))
    }

    /// Generously: whatever the variables, the program's folder and any further arguments.
    pub fn restricts(&self, command: &SimpleCommand) -> Fit {
        let Some(pattern) = self.words() else { return Fit::No };
        if matches!(&self.pattern, Some(Pattern::Line(line)) if line.starts(command)) {
            return Fit::Yes;
        }
        let as_written = Self::fit_of(pattern, command);
        // Other agents write `git push:*` for `git push *`.
        if let Some((Wildcard(last), start)) = pattern.split_last()
            && let [word, after] = &last[..]
            && after.is_empty()
            && let Some(word) = word.strip_suffix(':')
        {
            let prefix = [start, &[Wildcard(vec![word.to_owned()])]].concat();
            return as_written.max(Self::fit_of(&prefix, command));
        }
        as_written
    }

    fn fit_of(pattern: &[Wildcard], command: &SimpleCommand) -> Fit {
        let Some((wanted, rest)) = pattern.split_first() else { return Fit::No };
        let Some(program) = command.program() else { return Fit::No };
        let open = |pattern: &[Wildcard]| [pattern, &[Wildcard::any()]].concat();
        let file = program.rsplit('/').next().unwrap_or_default();
        let name = &*command.plain_name();
        if !wanted.matches(program) && !wanted.matches(file) && !wanted.matches(name) {
            // The rule may start with a variable.
            let words: Vec<&Word> = command.env.iter().chain(&command.words).collect();
            return if matches(&open(pattern), &words) { Fit::Yes } else { Fit::No };
        }
        let arguments: Vec<&Word> = command.words[1..].iter().collect();
        let spells = |wanted: &Wildcard| {
            wanted.is_any()
                || arguments.iter().filter_map(|word| word.literal()).any(|it| wanted.matches(it))
        };
        let has_unknown = arguments.iter().any(|word| word.literal().is_none());
        let present = |wanted: &Wildcard| has_unknown || spells(wanted);
        // No unknown word can turn `git commit` into `git push`.
        let is_subcommand = |word: &str| word.starts_with(char::is_alphabetic);
        if WITH_SUBCOMMANDS.contains(&name)
            && arguments.first().and_then(|word| word.literal()).is_some_and(is_subcommand)
            && rest.first().is_some_and(|first| is_subcommand(&first.0.concat()) && !spells(first))
        {
            return Fit::No;
        }
        if matches(&open(rest), &arguments) {
            Fit::Yes
        } else if rest.iter().all(present) {
            Fit::Maybe
        } else {
            Fit::No
        }
    }

    /// The rule that allows this command and no other.
    pub fn text_for(tool: &str, command: &SimpleCommand) -> Option<String> {
        let mut words = Vec::new();
        for word in command.env.iter().chain(&command.words) {
            let word = word.literal()?;
            if word.contains(char::is_control) {
                return None;
            }
            words.push(text::shell_word(word));
        }
        Some(format!("{tool}({})", words.join(" ")))
    }

    /// The rule that allows this path and no other.
    pub fn text_for_path(tool: &str, path: &Path) -> Option<String> {
        path.to_str()?;
        let path = text::slashed(path);
        if path.contains(|c: char| c.is_control() || c == '\\') {
            return None;
        }
        Some(format!("{tool}({})", globset::escape(&path)))
    }
}

/// Whether an MCP tool had this name before it was cut, or given a hash to keep it apart.
fn was_named(tool: &str, named: &Wildcard) -> bool {
    let Some((start, hash)) = tool.rsplit_once('_') else { return false };
    let is_hash = hash.len() == 6 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_cut = tool.len() == 64 && named.0[0].starts_with(start);
    tool.starts_with(MCP_PREFIX) && is_hash && (is_cut || named.matches(start))
}

/// A rule's tool, and its pattern if it has one. `None` if the text is not shaped like a rule.
fn split_rule(text: &str) -> Option<(&str, Option<&str>)> {
    let (tool, pattern) = match text.split_once('(') {
        Some((tool, rest)) => (tool.trim(), Some(rest.trim_end().strip_suffix(')')?.trim())),
        None => (text.trim(), None),
    };
    let is_name =
        !tool.is_empty() && tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-*".contains(c));
    if !is_name || pattern == Some("") || text.contains('\n') {
        return None;
    }
    Some((tool, pattern))
}

/// How to write a pattern that would match nothing as it stands. `None` if it is sound.
fn right_form(tool: &str, pattern: &str, effect: Effect) -> Option<String> {
    // `a(x), b(y)` has been split at its outermost parentheses.
    if let Some((first, rest)) = pattern.split_once(')')
        && !first.contains(['(', '\'', '"'])
        && let second = rest.trim_start_matches([',', ';', ' '])
        && second.split_once('(').is_some_and(|(name, _)| name.contains('_') && !name.contains('/'))
    {
        return Some(format!("{tool}({first})\n{second})"));
    }
    // A saved rule may well quote a program's name, or hold a file's comma.
    if effect == Effect::Allow {
        return None;
    }
    for quote in ['"', '\''] {
        if let Some(inside) = pattern.strip_prefix(quote).and_then(|it| it.strip_suffix(quote))
            && !inside.contains(quote)
        {
            return Some(format!("{tool}({inside})"));
        }
    }
    let is_list = pattern.contains(", ") || pattern.contains("*,");
    if is_list && !pattern.contains(['{', '\'', '"']) {
        let rules: Vec<_> = pattern.split(',').map(|it| format!("{tool}({})", it.trim())).collect();
        return Some(rules.join("\n"));
    }
    None
}

/// A lone `*` takes any number of words.
fn matches(pattern: &[Wildcard], words: &[&Word]) -> bool {
    let mut reachable: Vec<bool> = (0..=words.len()).map(|taken| taken == 0).collect();
    for wanted in pattern {
        let first = reachable.iter().position(|reached| *reached).unwrap_or(usize::MAX);
        let fits = |taken: usize| {
            taken > 0
                && reachable[taken - 1]
                && words[taken - 1].literal().is_some_and(|word| wanted.matches(word))
        };
        reachable = (0..=words.len())
            .map(|taken| if wanted.is_any() { taken >= first } else { fits(taken) })
            .collect();
    }
    reachable[words.len()]
}
