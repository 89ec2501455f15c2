//! How each kind of content looks, folded and unfolded.

use super::content::Content;
use crate::protocol::{Call, ToolResult, verb};
use crate::text::{self, t};
use crate::tui::render::{
    ACCENT, BAD, BOLD, DIM, GOOD, Line, PLAIN, Row, diff, markdown, paragraph, wrap,
};

const FOLDED_PROMPT_LINES: usize = 12;
const FOLDED_PROMPT_BYTES: usize = 4000;
const FOLDED_DIFF_LINES: usize = 40;
const FOLDED_FAILURE_LINES: usize = 4;
/// The latest line of a thought is looked for this far from its end.
const THOUGHT_TAIL_BYTES: usize = 600;
/// Verbs are padded to this, so that the targets line up.
const VERB_WIDTH: usize = 7;

pub fn render(content: &Content, unfolded: bool, width: usize) -> Vec<Row> {
    match content {
        Content::Prompt(text) => prompt(text, unfolded, width),
        Content::Prose(source) => markdown::render(source, width),
        // Its block renders it a line at a time.
        Content::Code { .. } => Vec::new(),
        Content::Reasoning(text) => reasoning(text, unfolded, width),
        Content::Pending { call, tail, child: None } => pending_call(call, "", tail, width),
        Content::Pending { call, child: Some(work), .. } => {
            let outline = if unfolded { &work.outline } else { "" };
            pending_call(call, &work.summary(), outline, width)
        }
        Content::Result(result) => finished_call(result, unfolded, width),
        Content::Plan(steps) => plan(steps, width),
        Content::Aside(message) => paragraph(Line::of(DIM, "· "), DIM, message, width),
        Content::Notice(message) => paragraph(Line::of(ACCENT, "! "), PLAIN, message, width),
        Content::Error(message) => paragraph(Line::of(BAD, "✗ "), BAD, message, width),
    }
}

fn prompt(text: &str, unfolded: bool, width: usize) -> Vec<Row> {
    let mut shown = text;
    if !unfolded {
        let bytes: usize = text.split_inclusive('\n').take(FOLDED_PROMPT_LINES).map(str::len).sum();
        shown = text::head(text, bytes.min(FOLDED_PROMPT_BYTES));
    }
    let mut rows = paragraph(Line::of(ACCENT.patch(BOLD), "› "), BOLD, shown, width);
    note_folded_lines(&mut rows, text[shown.len()..].lines().count());
    rows
}

fn reasoning(text: &str, unfolded: bool, width: usize) -> Vec<Row> {
    if unfolded {
        return paragraph(Line::of(DIM, "∴ "), DIM, text.trim(), width);
    }
    let mut lines = text::tail(text, THOUGHT_TAIL_BYTES).lines().map(str::trim);
    let latest = lines.rfind(|line| !line.is_empty()).unwrap_or_default();
    let summary = format!("∴ {}  {latest}", t!("transcript.thought"));
    vec![Line::of(DIM, &summary).clipped(width).into()]
}

fn plan(steps: &str, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for step in steps.lines() {
        let style = match step.get(..3) {
            Some("[x]") => DIM,
            Some("[>]") => BOLD,
            _ => PLAIN,
        };
        rows.extend(wrap(Line::of(PLAIN, "  "), &Line::of(style, step), width));
    }
    rows
}

fn pending_call(call: &Call, summary: &str, tail: &str, width: usize) -> Vec<Row> {
    let mut rows = vec![call_row(Line::of(ACCENT, "· "), call_title(call), summary, width)];
    rows.extend(tail.lines().map(|line| output_row(line, width)));
    rows
}

fn finished_call(result: &ToolResult, unfolded: bool, width: usize) -> Vec<Row> {
    let mark = if result.went_well() { Line::of(GOOD, "✓ ") } else { Line::of(BAD, "✗ ") };
    let mut rows = vec![call_row(mark, result_title(result), &result.summary(), width)];
    let most_lines = if unfolded { usize::MAX } else { FOLDED_DIFF_LINES };
    for file in &result.diffs {
        if result.diffs.len() > 1 {
            rows.push(Line::of(BOLD, "  ").join(&diff::heading(file)).into());
        }
        rows.extend(diff::render(file, most_lines, width));
        note_folded_lines(&mut rows, file.hunks.lines().count().saturating_sub(most_lines));
    }
    if unfolded || result.is_users_command() {
        rows.extend(paragraph(Line::of(PLAIN, "  "), DIM, &result.output, width));
    } else if !result.went_well() && result.exit.is_some() {
        rows.extend(failure_tail(&result.output, width));
    }
    rows
}

/// The end of a failed command's output, without the last line, which repeats the exit status.
fn failure_tail(output: &str, width: usize) -> Vec<Row> {
    let from_end = output.lines().rev().skip(1).filter(|line| !line.trim().is_empty());
    let mut rows: Vec<Row> =
        from_end.take(FOLDED_FAILURE_LINES).map(|line| output_row(line, width)).collect();
    rows.reverse();
    rows
}

fn call_title(call: &Call) -> Line {
    title(&verb(&call.name), &call.summary.target)
}

fn result_title(result: &ToolResult) -> Line {
    title(&verb(&result.tool), &result.target)
}

fn title(verb: &str, target: &str) -> Line {
    let verb = Line::of(PLAIN, verb);
    let padding = " ".repeat(VERB_WIDTH.saturating_sub(verb.width()).max(1));
    verb.and(PLAIN, &padding).and(PLAIN, target)
}

/// A long title gives up to half of the row to the summary.
fn call_row(mark: Line, title: Line, summary: &str, width: usize) -> Row {
    let summary = Line::of(DIM, &format!("  {summary}"));
    let room = width.saturating_sub(2);
    let title = title.clipped(room - summary.width().min(room / 2));
    Row { gutter: mark, line: title.join(&summary).clipped(room), continues: false }
}

fn output_row(line: &str, width: usize) -> Row {
    Row {
        gutter: Line::of(DIM, "  │ "),
        line: Line::of(DIM, line).clipped(width.saturating_sub(4)),
        continues: false,
    }
}

fn note_folded_lines(rows: &mut Vec<Row>, lines: usize) {
    if lines > 0 {
        rows.push(Line::of(DIM, &format!("  {}", t!("transcript.more", lines = lines))).into());
    }
}
