//! How each kind of content looks, folded and unfolded.

use super::content::Content;
use super::steps;
use crate::protocol::{Checked, TurnVerdict};
use crate::text::{self, t};
use crate::tui::render::{
    ACCENT, BAD, BOLD, CAUTION, DIM, GOOD, Line, PLAIN, Row, Tint, markdown, note_folded_lines,
    pack, paragraph, wrap,
};

const FOLDED_PROMPT_LINES: usize = 12;
const FOLDED_PROMPT_BYTES: usize = 4000;
/// The latest line of a thought is looked for this far from its end.
const THOUGHT_TAIL_BYTES: usize = 600;

pub fn render(content: &Content, unfolded: bool, width: usize) -> Vec<Row> {
    match content {
        Content::Prompt(text) => prompt(text, unfolded, width),
        Content::Prose(source) => markdown::render(source, width),
        // Its block renders it a line at a time.
        Content::Code { .. } => Vec::new(),
        Content::Reasoning(text) => reasoning(text, unfolded, width),
        Content::Pending { call, tail, child: None } => steps::pending(call, "", tail, width),
        Content::Pending { call, child: Some(work), .. } => {
            let outline = if unfolded { &work.outline } else { "" };
            steps::pending(call, &work.summary(), outline, width)
        }
        Content::Result(result) => steps::finished(result, unfolded, width),
        Content::Reads(results) => steps::reads(results, unfolded, width),
        Content::Verdict(own) => verdict(own, width),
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
    for row in &mut rows {
        row.tint = Some(Tint::Prompt);
    }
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

fn verdict(verdict: &TurnVerdict, width: usize) -> Vec<Row> {
    let (mark, style) = match verdict.checked {
        Checked::Passed => (Line::of(GOOD, "✓ "), PLAIN),
        Checked::Failed => (Line::of(BAD, "✗ "), BAD),
        Checked::Unchanged | Checked::Unchecked | Checked::Stale => {
            (Line::of(CAUTION, "? "), PLAIN)
        }
    };
    let mut parts: Vec<Line> = verdict.parts().iter().map(|part| Line::of(style, part)).collect();
    let spent = verdict.spent();
    if !spent.is_empty() {
        parts.push(Line::of(DIM, &spent));
    }
    let mut gutter = mark;
    let mut rows = Vec::new();
    for line in pack(parts, &Line::of(DIM, " · "), width.saturating_sub(gutter.width())) {
        rows.extend(wrap(gutter, &line, width));
        gutter = Line::of(PLAIN, "  ");
    }
    rows
}
