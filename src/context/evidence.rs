//! What a result is to the work, which decides how long it stays.

use super::item::{Evidence, Item};
use crate::protocol::{Call, Form, ToolKind, ToolResult};
use crate::text::test_report;

/// A result that has been of no use for this many steps is not taken up again.
const LONGEST_PAUSE: u64 = 20;

impl Evidence {
    pub fn of(call: &Call, result: &ToolResult) -> Self {
        let has_failed = || !result.ok || test_report::has_failures(&result.output);
        match call.summary.kind {
            _ if result.reason().is_some() => Self::Answer,
            ToolKind::Plan => Self::Plan,
            ToolKind::List | ToolKind::Search | ToolKind::Find | ToolKind::Other => Self::WorkList,
            ToolKind::Recall | ToolKind::Ask | ToolKind::Fetch | ToolKind::Delegate => Self::Answer,
            ToolKind::Run if result.not_run.is_none() && has_failed() => {
                Self::Failure(run_by(call).to_owned())
            }
            ToolKind::Read
            | ToolKind::Create
            | ToolKind::Edit
            | ToolKind::Delete
            | ToolKind::Patch
            | ToolKind::Run
            | ToolKind::Job
            | ToolKind::Define => Self::Output,
        }
    }
}

/// Notes what a call at this step means to the results before it: it visits files that they name,
/// runs again what failed, or replaces the plan.
pub fn take_up(earlier: &mut [Item], call: &Call, result: &ToolResult, step: u64) {
    let visited = visited_names(call, result);
    for item in earlier.iter_mut().filter(|item| item.is_result() && item.form == Form::Whole) {
        if let Evidence::Failure(failed) = &item.evidence {
            if call.summary.kind == ToolKind::Run && covers(run_by(call), failed) {
                item.evidence = Evidence::Output;
            }
        } else if item.evidence == Evidence::Plan && call.summary.kind == ToolKind::Plan {
            item.evidence = Evidence::Output;
        } else if item.files.is_empty()
            && item.step < step
            && item.last_use + LONGEST_PAUSE >= step
            && visited.iter().any(|name| item.text().contains(name))
        {
            item.last_use = step;
            if item.evidence == Evidence::Output {
                item.evidence = Evidence::WorkList;
            }
        }
    }
}

/// The names of the files that a call reads or changes, without their folders.
fn visited_names<'a>(call: &'a Call, result: &'a ToolResult) -> Vec<&'a str> {
    let mut paths: Vec<&str> = result.diffs.iter().map(|diff| diff.path.as_str()).collect();
    if call.summary.kind == ToolKind::Run {
        let words = call.summary.target.split([' ', '\'', '"', ';']);
        paths.extend(words.filter(|word| word.contains('/') && is_file_name(word)));
    } else if call.summary.kind == ToolKind::Read || call.summary.kind.edits_files() {
        paths.extend(call.summary.path.as_deref());
    }
    paths.into_iter().filter_map(|path| path.rsplit('/').next()).collect()
}

fn is_file_name(word: &str) -> bool {
    let Some((_, extension)) = word.rsplit_once('.') else { return false };
    (1..=5).contains(&extension.len()) && extension.chars().all(char::is_alphabetic)
}

/// A command without what only trims its output.
fn run_by(call: &Call) -> &str {
    let line = call.summary.target.split('|').next().unwrap_or_default();
    line.trim().trim_end_matches("2>&1").trim()
}

/// Whether a command runs all that the failed one did: it is the same, or names less.
fn covers(command: &str, failed: &str) -> bool {
    let operands = |line| str::split(line, ' ').filter(|word| !word.starts_with('-'));
    let mut failed = operands(failed);
    operands(command).all(|word| failed.next().is_some_and(|narrower| narrower.starts_with(word)))
}
