//! How the checks in one command ended.

use std::path::{Component, Path, PathBuf};

use super::recognise::{Check, Kind};
use crate::policy::Script;
use crate::protocol::{EndedPart, EntryId, Ran, ToolResult};
use crate::text::test_report::Report;

/// The shell could not find the program, or could not start it.
const NOT_STARTED: [i32; 2] = [126, 127];

/// What is kept of a command that has ended.
#[derive(Clone)]
pub struct Run {
    pub id: EntryId,
    ran: Ran,
    passes: bool,
    changed_files: bool,
    /// It is a job, and files have changed while it ran.
    began_too_early: bool,
    report: Report,
}

/// One check of a run, which has passed or failed.
pub struct Ended {
    pub check: Check,
    /// As it was typed.
    pub text: String,
    pub has_passed: bool,
    /// The same command may have changed files after it.
    pub is_overtaken: bool,
}

/// A check that stands in the line.
struct Written {
    check: Check,
    text: String,
    /// `None` if it did not run, or nobody saw how it ended.
    status: Option<i32>,
    may_write_later: bool,
}

impl Run {
    /// `line` is the call's, for a result that does not say what ran.
    pub fn new(id: EntryId, line: &str, result: &ToolResult, changed_at: i64) -> Self {
        let job_began = result.ran.as_ref().and_then(|ran| ran.job_began);
        let as_called = || Ran { line: line.to_owned(), ..Ran::default() };
        Self {
            id,
            ran: result.ran.clone().unwrap_or_else(as_called),
            passes: result.passes(),
            changed_files: !result.changed.is_empty(),
            began_too_early: job_began.is_some_and(|began| began < changed_at),
            report: Report::of(&result.output),
        }
    }

    /// `named` are the commands that the user has called checks.
    pub fn checks(&self, named: &[&str]) -> Vec<Ended> {
        let mut written = self.written(named, Check::of);
        // Only the output tells a test from the helper beside it.
        if written.is_empty() && (self.report.has_passes || self.report.has_failures) {
            written = self.written(named, Check::of_script_among_tests);
        }
        let has_failing_status =
            written.iter().any(|it| it.status.is_some_and(|status| status != 0));
        let is_only_one = written.len() == 1;
        let mut ended = Vec::new();
        for Written { check, text, status, may_write_later } in written {
            let runs_tests = check.kind != Kind::Build;
            let has_passed = match status {
                // The output is that of the whole line, so it speaks only where no status does.
                None if runs_tests && self.report.has_failures && !has_failing_status => false,
                // A project's task may swallow its runner's status.
                Some(0) if check.kind == Kind::Suite && self.report.has_failures && is_only_one => {
                    false
                }
                Some(status) if NOT_STARTED.contains(&status) => continue,
                Some(1..) if self.report.never_began => continue,
                _ if runs_tests && self.report.is_empty_run => {
                    continue;
                }
                Some(status) => status == 0,
                None if runs_tests && is_only_one && self.report.has_passes => true,
                None => continue,
            };
            let is_overtaken = self.began_too_early || (self.changed_files && may_write_later);
            ended.push(Ended { check, text, has_passed, is_overtaken });
        }
        // The user's check stands or falls as a whole, whatever it is made of.
        let line = self.ran.line.trim();
        if named.contains(&line) && !self.report.is_empty_run {
            let has_passed = self.passes && ended.iter().all(|part| part.has_passed);
            let check = Check::named(line).within(self.ran.folder.clone().into());
            let is_overtaken = self.began_too_early;
            ended.push(Ended { check, text: line.to_owned(), has_passed, is_overtaken });
        }
        ended
    }

    fn written(&self, named: &[&str], recognise: fn(&[&str]) -> Option<Check>) -> Vec<Written> {
        let script = Script::parse(&self.ran.line, &[]);
        let commands: Vec<_> = script.effective_commands().collect();
        let mut parts: Vec<(String, &EndedPart)> = Vec::new();
        for part in &self.ran.parts {
            parts.extend(own_command(part).map(|text| (text, part)));
        }
        let mut folder = PathBuf::from(&self.ran.folder);
        let mut is_stashed = false;
        let mut written = Vec::new();
        for (at, command) in commands.iter().enumerate() {
            let words: Vec<&str> = command.words.iter().map(|word| word.text()).collect();
            let text = words.join(" ");
            let own = parts.iter().position(|(known, _)| *known == text);
            let part = own.map(|own| parts.remove(own).1);
            match words[..] {
                ["cd", target] => enter(&mut folder, Path::new(target)),
                ["git", "stash", "list" | "show" | "drop", ..] => {}
                ["git", "stash", ..] => {
                    is_stashed = !matches!(words.get(2), Some(&"pop" | &"apply"))
                }
                // It ran on other code.
                _ if is_stashed => continue,
                _ => {}
            }
            let is_named = named.contains(&text.as_str()) && text != self.ran.line.trim();
            let Some(check) = recognise(&words).or(is_named.then(|| Check::named(&text))) else {
                continue;
            };
            let rest = part.and_then(|part| self.ran.line.rsplit_once(&part.command));
            let rest = rest.map_or(self.ran.line.as_str(), |(_, rest)| rest);
            let redirects =
                rest.contains('>') && script.writes.iter().any(|file| rest.contains(file.text()));
            let mut later = commands[at + 1..].iter().filter(|it| it.program() != Some("tee"));
            let goes_on = later.any(|command| command.read_only().is_none());
            written.push(Written {
                check: check.within(folder.clone()),
                text,
                status: part.map(|part| part.status),
                may_write_later: redirects || goes_on,
            });
        }
        written
    }
}

/// The words of the command whose status the part's is. `None` for a shell that was given several.
fn own_command(part: &EndedPart) -> Option<String> {
    let script = Script::parse(&part.command, &[]);
    let commands: Vec<_> = script.effective_commands().collect();
    let own = match commands[..] {
        [only] if !script.forks => only,
        _ => commands
            .iter()
            .find(|it| it.program().is_some_and(|name| part.command.starts_with(name)))?,
    };
    Some(own.words.iter().map(|word| word.text()).collect::<Vec<_>>().join(" "))
}

fn enter(folder: &mut PathBuf, target: &Path) {
    for step in target.components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir => _ = folder.pop(),
            step => folder.push(step),
        }
    }
}
