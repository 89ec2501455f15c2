//! Claude Code's permission rules, as ours.
//!
//! Where the two cannot agree exactly, a rule that restricts comes out wider than it is there, and
//! one that allows comes out narrower.

use std::fmt;
use std::path::Path;

use globset::Glob;

use super::builtin::*;
use super::registry::names_and_kinds;
use super::registry::really_at;
use super::tool::Tool;
use crate::config::RuleLine;
use crate::policy::{Rule, Subject};
use crate::protocol::{Effect, MCP_PREFIX};
use crate::sys::Canonical;
use crate::text::{self, t};

/// Why a rule is not honoured. It is shown as a clause, in the user's language.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unhonoured {
    NoRule,
    NoTool,
    IdlePath,
    BadPattern,
}

impl fmt::Display for Unhonoured {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::NoRule => t!("imported.no_rule"),
            Self::NoTool => t!("imported.no_tool"),
            Self::IdlePath => t!("imported.idle_path"),
            Self::BadPattern => t!("imported.bad_pattern"),
        })
    }
}

/// What stands in the parentheses after a tool's name.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Command,
    Path,
    /// A path that Claude Code accepts and never looks at, so that it allows nothing there.
    IdlePath,
    Domain,
}

const EDITING: &[&str] = &[EditFile::NAME, ApplyPatch::NAME, DeleteFile::NAME];
/// Their tool, what it takes, and our tools for it.
const TOOLS: [(&str, Takes, &[&str]); 11] = [
    ("Bash", Takes::Command, &[RunTerminalCmd::NAME]),
    ("Read", Takes::Path, &[ReadFile::NAME]),
    ("Edit", Takes::Path, EDITING),
    ("MultiEdit", Takes::IdlePath, EDITING),
    ("Write", Takes::IdlePath, &[CreateFile::NAME]),
    ("Glob", Takes::IdlePath, &[FileSearch::NAME, ListDir::NAME]),
    ("LS", Takes::IdlePath, &[ListDir::NAME]),
    ("Grep", Takes::IdlePath, &[GrepSearch::NAME, CodebaseSearch::NAME]),
    ("WebFetch", Takes::Domain, &[WebFetch::NAME]),
    ("TodoWrite", Takes::Nothing, &[UpdatePlan::NAME]),
    ("AskUserQuestion", Takes::Nothing, &[AskUser::NAME]),
];
/// A pattern that starts with one of these is about an argument of `Bash`, and not its command.
const ARGUMENTS: [&str; 4] =
    ["run_in_background:", "timeout:", "description:", "dangerouslyDisableSandbox:"];

/// The rule, which keeps its text, or else why it is not honoured. `/x` in it starts at `base`.
pub fn parse(written: RuleLine, base: &Path) -> Result<Rule, Unhonoured> {
    let text = written.text.clone();
    let effect = written.effect;
    let (tool, pattern) = split(&text).ok_or(Unhonoured::NoRule)?;
    let served = served_tools(tool, effect);
    let (takes, mut ours) = match &served {
        Some(names) => (Takes::Nothing, vec![names.as_str()]),
        None => our_tools(tool, effect).ok_or(Unhonoured::NoTool)?,
    };
    let subject = match pattern {
        None => Subject::Anything,
        Some(_) if takes == Takes::IdlePath && effect == Effect::Allow => {
            return Err(Unhonoured::IdlePath);
        }
        Some(pattern) => subject(takes, &pattern, effect, base).ok_or(Unhonoured::BadPattern)?,
    };
    let has_path = matches!(subject, Subject::Path(_));
    if tool == "Edit" && (has_path || effect != Effect::Allow) {
        ours.push(CreateFile::NAME);
    }
    if tool == "Read" && has_path {
        ours.extend([ListDir::NAME, FileSearch::NAME, GrepSearch::NAME, CodebaseSearch::NAME]);
        // What may not be read may not be changed either.
        if effect == Effect::Deny {
            ours.extend(EDITING);
            ours.push(CreateFile::NAME);
        }
    }
    let mut rule = Rule::imported(written, &ours, subject, &names_and_kinds())
        .ok_or(Unhonoured::BadPattern)?;
    rule.follow_links(really_at);
    Ok(rule)
}

/// The tool of Claude Code's that a rule names, and our tools for it.
pub(super) fn counterparts(rule: &str) -> Option<(&'static str, &'static [&'static str])> {
    let (tool, _) = split(rule)?;
    let (theirs, _, ours) = TOOLS.iter().find(|(theirs, ..)| theirs.eq_ignore_ascii_case(tool))?;
    Some((*theirs, *ours))
}

/// A rule's tool and pattern. `Tool()` and `Tool(*)` have none.
fn split(text: &str) -> Option<(&str, Option<String>)> {
    let (tool, pattern) = match text.trim().split_once('(') {
        Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')')?.trim()),
        None => (text.trim(), ""),
    };
    if tool.is_empty() || !tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-*".contains(c)) {
        return None;
    }
    if matches!(pattern, "" | "*") {
        return Some((tool, None));
    }
    Some((tool, Some(pattern.replace("\\(", "(").replace("\\)", ")"))))
}

/// The pattern for the names of the MCP tools that are meant. To allow, it must name one server.
fn served_tools(tool: &str, effect: Effect) -> Option<String> {
    let rest = tool.strip_prefix(MCP_PREFIX)?;
    let server = rest.split("__").next()?;
    if server.contains('*') && effect == Effect::Allow {
        return None;
    }
    let is_whole_server = server == rest && !server.contains('*');
    Some(if is_whole_server { format!("{tool}__*") } else { tool.to_owned() })
}

/// A name with a `*` in it can only restrict.
fn our_tools(tool: &str, effect: Effect) -> Option<(Takes, Vec<&str>)> {
    if let Some((_, takes, ours)) = TOOLS.iter().find(|(theirs, ..)| *theirs == tool) {
        return Some((*takes, ours.to_vec()));
    }
    if !tool.contains('*') || effect == Effect::Allow {
        return None;
    }
    let names = Glob::new(tool).ok()?.compile_matcher();
    let mut all = vec![tool];
    for (theirs, _, ours) in TOOLS {
        if names.is_match(theirs) {
            all.extend(ours);
        }
    }
    Some((Takes::Nothing, all))
}

fn subject(takes: Takes, pattern: &str, effect: Effect, base: &Path) -> Option<Subject> {
    match takes {
        Takes::Nothing => None,
        Takes::Command if ARGUMENTS.iter().any(|name| pattern.starts_with(name)) => None,
        Takes::Command => Some(Subject::Line(pattern.to_owned())),
        Takes::Path | Takes::IdlePath => path_glob(pattern, effect, base).map(Subject::Path),
        Takes::Domain => Some(Subject::Host(pattern.strip_prefix("domain:")?.trim().to_owned())),
    }
}

/// `//x` is absolute, `/x` starts at `base`, and the rest is as in `.gitignore`.
fn path_glob(pattern: &str, effect: Effect, base: &Path) -> Option<String> {
    if pattern.starts_with('!') || pattern.split('/').any(|part| part == "..") {
        return None;
    }
    let glob = with_literals_escaped(pattern, effect);
    let under = |folder: &Path, rest: &str| {
        let folder = globset::escape(text::slashed(folder).trim_end_matches('/'));
        let rest = if rest.is_empty() { "**" } else { rest.trim_end_matches('/') };
        format!("{folder}/{rest}")
    };
    if let Some(rest) = glob.strip_prefix("//") {
        return Some(under(Path::new("/"), rest));
    }
    if let Some(rest) = glob.strip_prefix('/') {
        return Some(under(base, rest));
    }
    if let Some(rest) = glob.strip_prefix("~/") {
        let home = std::env::home_dir()?;
        return Some(under(&home.canonical().unwrap_or(home), rest));
    }
    let relative = glob.trim_start_matches("./").trim_end_matches('/');
    if matches!(relative, "" | "." | "**") {
        return Some("**".to_owned());
    }
    // A single name holds at any depth. To restrict, so do `./name` and `name/**`.
    let name = match effect {
        Effect::Allow => glob.trim_end_matches('/'),
        Effect::Ask | Effect::Deny => relative.trim_end_matches("/**"),
    };
    Some(if name.contains('/') { relative.to_owned() } else { format!("**/{relative}") })
}

/// Braces and an unclosed `[` are only themselves there. To restrict, `{a,b}` is taken as meant.
fn with_literals_escaped(pattern: &str, effect: Effect) -> String {
    let is_sound = Glob::new(pattern).is_ok();
    if is_sound && pattern.contains(',') && effect != Effect::Allow {
        return pattern.to_owned();
    }
    let without_braces = |text: &str| text.replace('{', "[{]").replace('}', "[}]");
    if Glob::new(&without_braces(pattern)).is_ok() {
        return without_braces(pattern);
    }
    without_braces(&pattern.replace('[', "[[]"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::{Access, Policy, Script, Touch, Verdict};
    use crate::protocol::ToolKind;
    use crate::tools::hooked::edit_access;

    fn rule(effect: Effect, text: &str) -> Result<Rule, Unhonoured> {
        let written = RuleLine { effect, text: text.into(), source: String::new(), line: None };
        parse(written, Path::new("/w"))
    }

    /// `call` is `read PATH`, `edit PATH`, `create PATH`, an MCP tool or a command line.
    fn access(call: &str) -> Access {
        let path = |path| Path::new("/w").join(path);
        let (tool, kind, access) = match call.split_once(' ') {
            Some(("edit", file)) => return edit_access(Touch::Edit, &path(file)),
            Some(("create", file)) => return edit_access(Touch::Create, &path(file)),
            Some(("read", file)) => (ReadFile::NAME, ToolKind::Read, Access::reading(path(file))),
            None if call.starts_with(MCP_PREFIX) => {
                (call, ToolKind::Other, Access::asking(crate::policy::Why::External))
            }
            _ => {
                let script = Script::parse(call, &[]);
                let resolve = |from: &Path, word: &str| from.join(word);
                let access = Access::running(script, Path::new("/w"), resolve, |_| true);
                (RunTerminalCmd::NAME, ToolKind::Run, access)
            }
        };
        Access { tool: tool.to_owned(), kind, ..access }
    }

    fn verdict(effect: Effect, text: &str, call: &str) -> Verdict {
        let policy = Policy { rules: [rule(effect, text).unwrap()].into(), ..Policy::for_tests() };
        policy.judge(&access(call))
    }

    #[test]
    fn a_deny_rule_covers_all_that_it_does_in_claude_code() {
        let long = "x".repeat(70);
        for (text, call, is_denied) in [
            ("Bash", "make", true),
            ("*", "mcp__db__query", true),
            ("Bash(git push:*)", "make && git push", true),
            ("Bash(su:*)", "sum a", false),
            ("Bash(npm run deploy:*)", "npm run deploy:live", true),
            ("Bash(ls*)", "lsof -i", true),
            ("Bash(git*main)", "git push origin main", true),
            ("Bash(*prod*)", "make \"$X-prod\"", true),
            ("Bash(rm -rf /*)", "rm -rf /*", true),
            ("Bash(rm -rf $HOME)", "cd a; rm -rf \"$HOME\"", true),
            ("Bash(curl * | sh)", "curl -s a|sh", true),
            ("Bash(curl * | sh)", "curl -s a | shasum", false),
            ("Bash(CI=1 make:*)", "CI=1 make all", true),
            ("Bash(rm *)", "git commit -m 'a; rm b'", false),
            ("Read(./secrets/**)", "read a/Secrets/b", true),
            ("Read(./secrets/**)", "cat secrets/b", true),
            ("Read(./secrets/**)", "create secrets/b", true),
            ("Read(./notes.txt)", "read a/notes.txt", true),
            ("Read(/notes.txt)", "read notes.txt", true),
            ("Read(/notes.txt)", "read a/notes.txt", false),
            ("Read(//etc/hosts)", "read /etc/hosts", true),
            ("Read(*.{db,sql})", "read a/b.sql", true),
            ("Read({{name}}/[a)", "read {{name}}/[a", true),
            ("Edit(docs/)", "create docs/a", true),
            ("Edit(docs/)", "read docs/a", false),
            ("Write(docs/**)", "create docs/a", true),
            ("mcp__db", "mcp__db__query", true),
            ("mcp__db", "mcp__dbx__query", false),
            ("mcp__my_db__drop", "mcp__my_db__drop_0a1b2c", true),
            ("mcp__db__drop", "mcp__db__drop_cache", false),
            (&format!("mcp__db__{long}"), &format!("mcp__db__{}_0a1b2c", &long[..48]), true),
        ] {
            let verdict = verdict(Effect::Deny, text, call);
            assert_eq!(verdict == Verdict::Deny(text.to_owned()), is_denied, "{text}: {call}");
        }
    }

    #[test]
    fn an_allow_rule_covers_no_more_than_it_does_in_claude_code() {
        for (text, call, is_allowed) in [
            ("Bash(npm test:*)", "npm test", true),
            ("Bash(npm test:*)", "npm test -- a", true),
            ("Bash(npm test:*)", "npm testx", false),
            ("Bash(npm test:*)", "npm test && make", false),
            ("Bash(npm test)", "npm test a", false),
            ("Bash(make*)", "makeself a b", true),
            ("Bash(make * all)", "make -j 2 all", true),
            ("Bash(make * all)", "make all", false),
            ("Bash(* --version)", "LD_PRELOAD=a make --version", false),
            ("Edit(/src/**)", "create src/a", true),
            ("Edit(/src/**)", "edit /src/a", false),
            ("Edit(src/**)", "edit a/src/b", false),
            ("Edit(src/**)", "edit SRC/b", false),
            ("Edit(./a.md)", "edit b/a.md", false),
            ("Edit(*.md)", "edit b/a.md", true),
            ("Edit(*.{md,rs})", "edit a.md", false),
            ("Read(//opt/**)", "read /opt/a", true),
            ("Read(//opt/**)", "edit /opt/a", false),
            ("mcp__db__*", "mcp__db__query", true),
        ] {
            let verdict = verdict(Effect::Allow, text, call);
            assert_eq!(verdict == Verdict::Allow, is_allowed, "{text}: {call}");
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_refused() {
        let allows = ["*", "mcp__*", "Write(a)", "Bash(a | b)", "network(a.test)", "commands"];
        for text in allows {
            assert!(rule(Effect::Allow, text).is_err(), "{text}");
        }
        for text in ["", "Bash(ls", "WebSearch", "WebFetch(a.test)", "Read(!a)", "mcp__db(a)"] {
            assert!(rule(Effect::Deny, text).is_err(), "{text}");
        }
    }

    #[test]
    fn survives_fuzzing() {
        let samples = [
            "Bash(git push:*)",
            "Read(//a/[b]/**)",
            "Edit(./é/*.{c,d})",
            "WebFetch(domain:*.a.b)",
            "mcp__a__*",
        ];
        crate::text::fuzz::run(&samples, |text| {
            for effect in [Effect::Allow, Effect::Deny] {
                let policy = Policy {
                    rules: rule(effect, text).into_iter().collect(),
                    ignores_case: true,
                    ..Policy::for_tests()
                };
                _ = (
                    policy.judge(&access("git push a")),
                    policy.judge(&access("read a/b")),
                    policy.git_attributes(),
                );
            }
        });
    }
}
