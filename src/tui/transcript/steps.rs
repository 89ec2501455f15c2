//! How a call looks: while it runs, once it has ended, and in a run of reads.

use ratatui::style::Style;

use crate::protocol::{Call, NotRun, ToolResult, group_reads, verb};
use crate::text::test_report;
use crate::tui::render::{
    ACCENT, BAD, BOLD, DIM, GOOD, Line, PLAIN, Row, diff, note_folded_lines, paragraph, wrap,
};

/// What belongs to a step stands this far in, clear of the marks.
const INDENT: &str = "  ";
/// What stands between a title and its summary.
const GAP: &str = "  ";
const FOLDED_DIFF_LINES: usize = 40;
/// Verbs are padded to this, so that the targets line up.
const VERB_WIDTH: usize = 7;
/// A folded run of reads takes at most this many rows.
const ROWS_OF_READS: usize = 3;

pub fn pending(call: &Call, summary: &str, tail: &str, width: usize) -> Vec<Row> {
    let title = title(&verb(&call.name), &call.summary.target);
    let mut rows = head(Line::of(ACCENT, "· "), title, &Line::of(DIM, summary), width);
    rows.extend(tail.lines().map(|line| output_row(Line::of(DIM, line), width)));
    rows
}

pub fn finished(result: &ToolResult, unfolded: bool, width: usize) -> Vec<Row> {
    let went_well = result.went_well();
    let mark = if went_well { Line::of(GOOD, "✓ ") } else { Line::of(BAD, "✗ ") };
    let summary = Line::of(if went_well { DIM } else { BAD }, &result.summary());
    let mut rows = if unfolded {
        whole_head(mark, result, &summary, width)
    } else {
        head(mark, title(&verb(&result.tool), &result.target), &summary, width)
    };
    let most_lines = if unfolded { usize::MAX } else { FOLDED_DIFF_LINES };
    for file in &result.diffs {
        if result.diffs.len() > 1 {
            rows.push(Line::of(PLAIN, INDENT).join(&diff::heading(file)).into());
        }
        for mut row in diff::render(file, most_lines, width.saturating_sub(INDENT.len())) {
            row.gutter = Line::of(PLAIN, INDENT).join(&row.gutter);
            rows.push(row);
        }
        note_folded_lines(&mut rows, file.hunks.lines().count().saturating_sub(most_lines));
    }
    if unfolded {
        rows.extend(whole_output(result, width));
    } else if result.is_users_command() {
        rows.extend(paragraph(Line::of(PLAIN, INDENT), PLAIN, result.printed(), width));
    } else {
        for line in result.last_lines() {
            let style = if went_well { DIM } else { style_in_failure(&line) };
            rows.push(output_row(Line::of(style, &line), width));
        }
    }
    if let Some(changes) = result.changes_line() {
        let line = Line::of(PLAIN, &changes).clipped(width.saturating_sub(4));
        rows.push(Row { gutter: Line::of(ACCENT, "  ± "), ..line.into() });
    }
    rows
}

/// Like `head`, but nothing is cut. A command's target is only its start, so its line is shown.
fn whole_head(mark: Line, result: &ToolResult, summary: &Line, width: usize) -> Vec<Row> {
    let target = match &result.ran {
        Some(ran) if !ran.line.is_empty() => &ran.line,
        _ => &result.target,
    };
    let verb = verb(&result.tool);
    let gutter = mark.clone().join(&title(&verb, ""));
    let needed = gutter.width() + Line::of(PLAIN, target).width() + GAP.len() + summary.width();
    if target.is_empty() || (needed <= width && !target.contains('\n')) {
        return head(mark, title(&verb, target), summary, width);
    }
    let mut rows = paragraph(gutter, PLAIN, target, width);
    if !summary.is_empty() {
        rows.extend(wrap(Line::of(PLAIN, INDENT), summary, width));
    }
    rows
}

/// A coloured bar shows which step is open.
fn whole_output(result: &ToolResult, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    // The output of a rejected call only tells the model what the user said.
    if result.not_run == Some(NotRun::Rejected) {
        return rows;
    }
    let bar = Line::of(ACCENT, "  │ ");
    for line in result.output_for_user().lines() {
        for row in wrap(bar.clone(), &Line::of(PLAIN, line), width) {
            rows.push(Row { gutter: bar.clone(), ..row });
        }
    }
    rows
}

/// Among the last lines of a command that failed, those that name a failing test stand out.
fn style_in_failure(line: &str) -> Style {
    if line.starts_with('⋮') {
        DIM
    } else if test_report::has_failures(line) {
        BAD
    } else {
        PLAIN
    }
}

/// Unfolded, each read has its own row and its output.
pub fn reads(results: &[ToolResult], unfolded: bool, width: usize) -> Vec<Row> {
    if unfolded || results.len() == 1 {
        return results.iter().flat_map(|result| finished(result, unfolded, width)).collect();
    }
    let groups = group_reads(results);
    let mut line = Line::default();
    for group in groups.iter().take(1) {
        line.push(PLAIN, &group.targets.join(", "));
    }
    for group in groups.iter().skip(1) {
        line.push(DIM, &format!(" · {} ", group.verb));
        line.push(PLAIN, &group.targets.join(", "));
    }
    let first_verb = groups.first().map_or("", |group| &group.verb);
    let mut rows = wrap(Line::of(GOOD, "✓ ").join(&title(first_verb, "")), &line, width);
    let folded = rows.len().saturating_sub(ROWS_OF_READS);
    rows.truncate(ROWS_OF_READS);
    note_folded_lines(&mut rows, folded);
    rows
}

fn title(verb: &str, target: &str) -> Line {
    let verb = Line::of(BOLD, verb);
    let padding = " ".repeat(VERB_WIDTH.saturating_sub(verb.width()).max(1));
    verb.and(PLAIN, &padding).and(PLAIN, target)
}

/// A long title gives up to a third of the row to the summary. A longer summary goes below.
fn head(mark: Line, title: Line, summary: &Line, width: usize) -> Vec<Row> {
    let room = width.saturating_sub(mark.width());
    let wanted = GAP.len() + summary.width();
    if title.width() + wanted <= room || wanted <= room / 3 {
        let line = title.clipped(room - wanted).and(PLAIN, GAP).join(summary);
        return vec![Row { gutter: mark, ..line.into() }];
    }
    let mut rows = vec![Row { gutter: mark, ..title.clipped(room).into() }];
    if !summary.is_empty() {
        rows.extend(wrap(Line::of(PLAIN, GAP), summary, width));
    }
    rows
}

fn output_row(line: Line, width: usize) -> Row {
    Row { gutter: Line::of(DIM, "  │ "), ..line.clipped(width.saturating_sub(4)).into() }
}
