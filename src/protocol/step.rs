//! What every screen shows of a step without being unfolded, beyond its first line.

use serde::Serialize;

use super::tool::ToolKind;
use super::tool_result::{ToolResult, verb};
use crate::text::{self, t, test_report};

const LINES_OF_SUCCESS: usize = 3;
const LINES_OF_FAILURE: usize = 5;
const EARLIER_FAILURES: usize = 2;
/// How the remark starts that follows a command's own output.
const STATUS_REMARKS: [&str; 5] =
    ["[exit ", "[timed out ", "[interrupted by ", "[still running ", "[job "];

impl ToolResult {
    /// Whether it joins a run of reads, which takes one row.
    pub fn is_quiet_read(&self) -> bool {
        self.kind.only_reads() && self.went_well()
    }

    /// What a command printed, without the remarks that were added for the model.
    pub fn printed(&self) -> &str {
        let mut end = self.output.len();
        for line in self.output.split_inclusive('\n').rev() {
            end -= line.len();
            if STATUS_REMARKS.iter().any(|start| line.starts_with(start)) {
                return &self.output[..end];
            }
        }
        &self.output
    }

    /// What an opened step shows. Its row already says how a command ended.
    pub fn output_for_user(&self) -> &str {
        let is_command =
            self.ran.is_some() || self.kind == ToolKind::Job || self.is_users_command();
        if is_command { self.printed() } else { &self.output }
    }

    /// Whether elpis stopped the command because its time was up.
    pub(super) fn timed_out(&self) -> bool {
        self.exit.is_some() && self.output[self.printed().len()..].starts_with("[timed out ")
    }

    /// The end of a command's output. A line that starts with `⋮` stands for what is left out.
    /// Where that end names no failing test, the first that failed come before it.
    pub fn last_lines(&self) -> Vec<String> {
        if self.exit.is_none() && self.ran.is_none() {
            return Vec::new();
        }
        let printed = self.printed();
        let most = if self.went_well() { LINES_OF_SUCCESS } else { LINES_OF_FAILURE };
        let all: Vec<&str> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
        // A note of one missing line would take as much room as that line.
        let first = if all.len() > most + 1 { all.len() - most } else { 0 };
        let end = &all[first..];

        let clipped = |line: &str| text::clip(line, 400).into_owned();
        let mut lines = Vec::new();
        if !self.went_well() && test_report::failures(&end.join("\n")).next().is_none() {
            lines.extend(test_report::failures(printed).take(EARLIER_FAILURES).map(clipped));
        }
        if first > 0 {
            lines.push(format!("⋮ {}", t!("result.earlier_lines")));
        }
        lines.extend(end.iter().map(|line| clipped(line)));
        lines
    }

    /// The files that a command changed, and by how many lines. An edit has its diffs instead.
    pub fn changes_line(&self) -> Option<String> {
        if self.changed.is_empty() || !self.diffs.is_empty() {
            return None;
        }
        let paths = self.changed.join(&text::separator());
        let Some(stat) = &self.stat else { return Some(t!("result.changed", paths = paths)) };
        let mut line = match &self.changed[..] {
            [only] => t!("verdict.file", path = only),
            _ => t!("verdict.files", count = stat.files),
        };
        if let Some((added, removed)) = stat.lines
            && added + removed > 0
        {
            line += &format!(" +{added} −{removed}");
        }
        if self.changed.len() > 1 {
            line += &format!(" · {paths}");
        }
        Some(line)
    }
}

/// The reads of a run that were made with one verb.
#[derive(Clone, Serialize)]
pub struct ReadGroup {
    pub verb: String,
    /// Each with how much was found, where it was a search.
    pub targets: Vec<String>,
}

/// Sorts a run of reads by verb, in the order in which the verbs first came.
pub fn group_reads<'a>(results: impl IntoIterator<Item = &'a ToolResult>) -> Vec<ReadGroup> {
    let mut groups: Vec<ReadGroup> = Vec::new();
    for result in results {
        let verb = verb(&result.tool);
        let mut target = if result.target.is_empty() { "." } else { &result.target }.to_owned();
        if let Some(count) = result.count
            && result.kind != ToolKind::Read
        {
            target = t!("result.target_found", target = target, count = count);
        }
        match groups.iter_mut().find(|group| group.verb == verb) {
            Some(group) if group.targets.contains(&target) => {}
            Some(group) => group.targets.push(target),
            None => groups.push(ReadGroup { verb, targets: vec![target] }),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(status: i32, printed: &str) -> ToolResult {
        let output = format!("{printed}[exit {status}]\n[changed: a.py]");
        ToolResult { ok: status == 0, exit: Some(status), output, ..ToolResult::default() }
    }

    #[test]
    fn remarks_are_left_out_and_output_that_looks_like_one_is_not() {
        assert_eq!(command(0, "[1, 2]\n[exit 3]\n").last_lines(), ["[1, 2]", "[exit 3]"]);
    }

    #[test]
    fn a_file_that_was_read_keeps_what_looks_like_a_remark() {
        let read = ToolResult { call: "1".to_owned(), ..ToolResult::ok("one\n[exit 0]\ntwo") };
        assert_eq!(read.output_for_user(), read.output);
    }

    #[test]
    fn a_command_that_timed_out_says_so() {
        let result = ToolResult { exit: Some(124), ..ToolResult::error("[timed out after 1 s]") };
        assert_eq!(result.summary(), "timed out");
    }

    #[test]
    fn a_failing_test_shows_however_much_follows_it() {
        let printed = format!("not ok 1 - adds\n{}", "noise\n".repeat(20));
        let lines = command(1, &printed).last_lines();
        assert_eq!(lines[0], "not ok 1 - adds");
        assert!(lines[1].starts_with('⋮'));
        assert_eq!(lines[2..], ["noise"; 5]);
    }
}
