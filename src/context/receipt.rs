//! What stands in for stale output: a mark with the id of its entry and a few facts about it.

use crate::protocol::{EntryId, FailedPart, ToolKind, ToolResult};
use crate::text::{self, test_report};

const MARK: &str = "[archived #";
const MOST_FILES: usize = 8;
const MOST_FAILURES: usize = 5;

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
    facts.extend(result.failed_parts.iter().take(MOST_FAILURES).map(FailedPart::for_model));
    for diff in result.diffs.iter().take(5) {
        facts.push(format!("{} +{} -{}", diff.path, diff.added, diff.removed));
    }
    if result.kind == ToolKind::Run {
        facts.extend(test_outcome(&result.output));
    } else if result.ok && result.kind == ToolKind::Read {
        facts.extend(result.count.map(|count| format!("{count} lines")));
    } else if result.ok && result.kind.only_reads() && result.kind != ToolKind::Recall {
        facts.extend(files_found(&result.output));
    }
    if !result.changed.is_empty() {
        facts.push(format!("changed {}", text::clip(&result.changed.join(" "), 100)));
    }
    facts.join("; ")
}

/// The summary line of a test run, and the first tests that failed.
fn test_outcome(output: &str) -> Vec<String> {
    let failures = test_report::failures(output).take(MOST_FAILURES);
    // What `head` has cut off may hold any number of failures.
    let summary = test_report::summary(output).filter(|line| !line.starts_with("ok "));
    summary.into_iter().chain(failures).map(|line| text::one_line(line, 80)).collect()
}

/// The files that a search or a listing names, each with its number of lines if it has several.
fn files_found(output: &str) -> Option<String> {
    let mut files: Vec<(&str, usize)> = Vec::new();
    for line in output.lines().filter(|line| !line.starts_with(['[', ' ', '\t', '-'])) {
        let file = line.split([':', ' ', '\t']).next().unwrap_or_default();
        match files.last_mut() {
            Some((last, count)) if *last == file => *count += 1,
            _ if file.contains(['.', '/']) => files.push((file, 1)),
            _ => {}
        }
    }
    let mut named = Vec::new();
    for (file, count) in files.iter().take(MOST_FILES) {
        named.push(if *count > 1 { format!("{file} ({count})") } else { (*file).to_owned() });
    }
    let more = if files.len() > MOST_FILES { ", …" } else { "" };
    match files.len() {
        0 => None,
        1 => named.pop(),
        count => Some(format!("{count} files: {}{more}", named.join(", "))),
    }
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
    fn a_receipt_of_a_search_has_files_and_counts() {
        let output = "src/a.py:1:add(1)\nsrc/a.py:9:add(2)\nb.py:3:add(3)\n[only 3 are shown]";
        let result = ToolResult {
            tool: "search".into(),
            kind: ToolKind::Search,
            target: "add".into(),
            ..ToolResult::ok(output)
        };
        assert_eq!(facts(&result), "search add; 2 files: src/a.py (2), b.py");
        assert_eq!(files_found("a.py:1:add\na.py:2:add").unwrap(), "a.py (2)");
    }

    #[test]
    fn one_package_that_passed_is_not_the_outcome() {
        assert_eq!(test_outcome("ok  \tshop/cart\t0.1s\n[exit 0]"), [""; 0]);
    }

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
