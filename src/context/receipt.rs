//! What stands in for stale output: a mark with the id of its entry and a few facts about it.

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
    for diff in result.diffs.iter().take(5) {
        facts.push(format!("{} +{} -{}", diff.path, diff.added, diff.removed));
    }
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
    let lines = output.lines().map(|line| line.trim_matches([' ', '=']));
    let summary = lines.clone().rev().take(40).find(|line| is_summary(line));
    let failures = lines.filter(|line| is_failure(line)).take(3);
    summary.into_iter().chain(failures).map(|line| text::one_line(line, 80)).collect()
}

fn is_summary(line: &str) -> bool {
    const STARTS: [&str; 4] = ["ok  \t", "FAIL\t", "Tests run:", "FAILED ("];
    const COUNTED: [&str; 6] = ["passed", "failed", "passing", "failing", "pass", "fail"];
    let words: Vec<&str> = line.split([' ', ',', ';', '.']).collect();
    let is_count = |pair: &[&str]| pair[0].parse::<u32>().is_ok() && COUNTED.contains(&pair[1]);
    words.windows(2).any(is_count) || STARTS.iter().any(|start| line.starts_with(start))
}

fn is_failure(line: &str) -> bool {
    const STARTS: [&str; 5] = ["FAILED ", "--- FAIL", "FAIL ", "not ok ", "(fail)"];
    STARTS.iter().any(|start| line.starts_with(start)) || line.ends_with("... FAILED")
}

/// The line that says where a text of this entry has gone.
pub(super) fn mark(id: EntryId, about: &str) -> String {
    format!("{MARK}{id}: {about}]")
}

/// The id, if the line is nothing but a mark.
pub fn id_in(line: &str) -> Option<EntryId> {
    let inside = line.trim().strip_prefix(MARK)?.strip_suffix(']')?;
    let (id, _) = inside.split_once(':')?;
    id.parse().ok()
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
            "run_terminal_cmd pytest; exit 1; 1 failed, 3 passed in 0.1s; \
             FAILED t.py::test_add - assert 1"
        );
    }
}
