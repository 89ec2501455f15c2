//! What stands in for stale output.

use crate::protocol::{EntryId, ToolKind, ToolResult};
use crate::text;

const MARK: &str = "[archived #";

/// The operation, its target, and how it ended.
pub fn facts(result: &ToolResult) -> String {
    let mut facts = vec![format!("{} {}", result.tool, text::clip(&result.target, 80))];
    match result.exit {
        Some(status) => facts.push(format!("exit {status}")),
        None if !result.ok => {
            facts.push(format!("failed: {}", text::one_line(&result.output, 100)))
        }
        None => {}
    }
    facts.extend(
        result
            .diffs
            .iter()
            .take(5)
            .map(|diff| format!("{} +{} -{}", diff.path, diff.added, diff.removed)),
    );
    if result.kind == ToolKind::Run {
        facts.extend(test_outcome(&result.output));
    }
    if !result.changed.is_empty() {
        facts.push(format!("changed {}", text::clip(&result.changed.join(" "), 100)));
    }
    facts.join("; ")
}

/// The summary line of a test run, and the first tests that failed.
fn test_outcome(output: &str) -> Vec<String> {
    let is_summary = |line: &&str| {
        let words: Vec<&str> = line.split([' ', ',', ';', '.']).collect();
        let counts = words.windows(2).any(|pair| {
            pair[0].parse::<u32>().is_ok()
                && ["passed", "failed", "passing", "failing", "pass", "fail"].contains(&pair[1])
        });
        counts
            || ["ok  \t", "FAIL\t", "Tests run:", "FAILED ("]
                .iter()
                .any(|start| line.starts_with(start))
    };
    let is_failure = |line: &&str| {
        ["FAILED ", "--- FAIL", "FAIL ", "not ok ", "(fail)"]
            .iter()
            .any(|start| line.starts_with(start))
            || line.ends_with("... FAILED")
    };
    let lines = || output.lines().map(|line| line.trim_matches([' ', '=']));
    let summary = lines().rev().take(40).find(is_summary);
    summary
        .into_iter()
        .chain(lines().filter(is_failure).take(3))
        .map(|line| text::one_line(line, 80))
        .collect()
}

pub(super) fn mark(id: EntryId, about: &str) -> String {
    format!("{MARK}{id}: {about}]")
}

/// The id, if the line is nothing but a mark.
pub fn id_in(line: &str) -> Option<EntryId> {
    line.trim().strip_prefix(MARK)?.strip_suffix(']')?.split_once(':')?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receipt_says_how_the_tests_ended() {
        let output =
            "FAILED t.py::test_add - assert 1\n==== 1 failed, 3 passed in 0.1s ====\n[exit 1]";
        let result = ToolResult {
            tool: "run_terminal_cmd".into(),
            kind: ToolKind::Run,
            target: "pytest".into(),
            exit: Some(1),
            ..ToolResult::error(output)
        };
        assert_eq!(
            facts(&result),
            "run_terminal_cmd pytest; exit 1; 1 failed, 3 passed in 0.1s; FAILED t.py::test_add - assert 1"
        );
    }
}
