//! How the checks in one command ended.

use super::recognise::{Check, Kind};
use crate::policy::Script;
use crate::protocol::{EntryId, FailedPart, ToolResult};
use crate::text::test_report;

/// The shell could not find the program, or could not start it.
const NOT_STARTED: [i32; 2] = [126, 127];

/// What is kept of a command that has ended.
#[derive(Clone)]
pub struct Run {
    pub id: EntryId,
    line: String,
    ok: bool,
    exit: Option<i32>,
    failed_parts: Vec<FailedPart>,
    changed_files: bool,
    report: test_report::Report,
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

impl Run {
    pub fn new(id: EntryId, line: String, result: &ToolResult) -> Self {
        Self {
            id,
            line,
            ok: result.ok,
            exit: result.exit,
            failed_parts: result.failed_parts.clone(),
            changed_files: !result.changed.is_empty(),
            report: test_report::Report::of(&result.output),
        }
    }

    /// `named` are the commands that the user has called checks.
    pub fn checks(&self, named: &[&str]) -> Vec<Ended> {
        let script = Script::parse(&self.line, &[]);
        let commands: Vec<_> = script.effective_commands().collect();
        let mut ended = Vec::new();
        for (at, command) in commands.iter().enumerate() {
            let words: Vec<&str> = command.words.iter().map(|word| word.text()).collect();
            let text = words.join(" ");
            let is_named = named.contains(&text.as_str());
            let Some(check) = Check::of(&words).or(is_named.then(|| Check::named(&text))) else {
                continue;
            };
            let later = &commands[at + 1..];
            let is_cut = later.iter().any(|command| command.program() == Some("head"));
            if let Some(has_passed) = self.has_passed(&check, &words, later.is_empty(), is_cut) {
                let may_write = later.iter().any(|command| command.read_only().is_none());
                ended.push(Ended {
                    check,
                    text,
                    has_passed,
                    is_overtaken: self.changed_files && may_write,
                });
            }
        }
        // A check of several parts stands or falls as a whole.
        let line = self.line.trim();
        if named.contains(&line) && commands.len() > 1 {
            let has_passed = self.ok && ended.iter().all(|part| part.has_passed);
            let text = line.to_owned();
            ended.push(Ended { check: Check::named(line), text, has_passed, is_overtaken: false });
        }
        ended
    }

    /// `None` if it did not run, ran no tests, or may not have come to its end.
    fn has_passed(
        &self,
        check: &Check,
        words: &[&str],
        is_last: bool,
        is_cut: bool,
    ) -> Option<bool> {
        let is_own =
            |part: &&FailedPart| words.iter().take(3).all(|word| part.command.contains(word));
        let own_status = self.failed_parts.iter().find(is_own).map(|part| part.status);
        let is_blamed =
            !self.ok && self.failed_parts.is_empty() && (is_last || !self.report.has_passes);
        let status = own_status.or(self.exit.filter(|_| is_blamed));
        let runs_tests = check.kind != Kind::Build;
        if runs_tests && self.report.has_failures {
            return Some(false);
        }
        if status.is_some_and(|status| NOT_STARTED.contains(&status))
            || (runs_tests && self.report.is_empty_run)
        {
            return None;
        }
        if status.is_some() || is_blamed {
            return Some(false);
        }
        let surely_ended = self.exit == Some(0) && self.failed_parts.is_empty() && !is_cut;
        (surely_ended || (runs_tests && self.report.has_passes)).then_some(true)
    }
}
