//! One piece of the transcript, and its rows at the present width.

use crate::protocol::{Call, FileDiff, ToolResult, verb};
use crate::text::highlight::Highlighter;
use crate::text::{self, t};
use crate::tui::render::{
    ACCENT, BAD, BOLD, DIM, GOOD, Line, PLAIN, Row, diff, markdown, paragraph, wrap,
};

const FOLDED_PROMPT: usize = 12;
const FOLDED_DIFF: usize = 40;
const FOLDED_FAILURE: usize = 4;
/// The screen keeps this much of a result. The log has the rest.
const KEPT_OUTPUT: usize = 8000;

pub enum Content {
    Prompt(String),
    Prose(String),
    Code {
        language: String,
        text: String,
    },
    Reasoning(String),
    Pending {
        call: Call,
        tail: String,
    },
    Result(Box<ToolResult>),
    Plan(String),
    /// Housekeeping, which is shown quietly.
    Aside(String),
    Notice(String),
    Error(String),
}

pub struct Block {
    content: Content,
    /// A blank row stands before it.
    spaced: bool,
    unfolded: bool,
    /// `None` until it is first in view, and again once it is long out of view.
    cache: Option<Cache>,
}

struct Cache {
    width: usize,
    rows: Vec<Row>,
    stale: bool,
    /// For text that grows by lines: the bytes and the rows that are final.
    settled: (usize, usize),
    highlighter: Option<Highlighter>,
}

impl Content {
    pub fn result(mut result: ToolResult) -> Self {
        result.output = text::ends(&result.output, KEPT_OUTPUT).into();
        Self::Result(Box::new(result))
    }

    pub fn is_call(&self) -> bool {
        matches!(self, Self::Pending { .. } | Self::Result(_) | Self::Plan(_) | Self::Aside(_))
    }
}

impl Block {
    pub fn new(content: Content, spaced: bool, unfolded: bool) -> Self {
        Self { content, spaced, unfolded, cache: None }
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    pub fn content_mut(&mut self) -> &mut Content {
        self.cache.iter_mut().for_each(|cache| cache.stale = true);
        &mut self.content
    }

    pub fn forget_rows(&mut self) {
        self.cache = None;
    }

    /// `None` toggles.
    pub fn unfold(&mut self, unfolded: Option<bool>) {
        self.unfolded = unfolded.unwrap_or(!self.unfolded);
        self.forget_rows();
    }

    /// `needle` is in lower case.
    pub fn contains(&self, needle: &str) -> bool {
        let has = |text: &str| text.to_lowercase().contains(needle);
        match &self.content {
            Content::Prompt(text)
            | Content::Prose(text)
            | Content::Code { text, .. }
            | Content::Reasoning(text)
            | Content::Plan(text)
            | Content::Aside(text)
            | Content::Notice(text)
            | Content::Error(text) => has(text),
            Content::Pending { call, .. } => has(&call.arguments),
            Content::Result(result) => {
                has(&result.target)
                    || has(&result.output)
                    || result.diffs.iter().any(|diff| has(&diff.hunks))
            }
        }
    }

    pub fn rows(&mut self, width: usize) -> &[Row] {
        let gap = usize::from(self.spaced);
        self.cache.take_if(|cache| cache.width != width);
        let cache = self.cache.get_or_insert_with(|| Cache {
            width,
            rows: vec![Row::default(); gap],
            stale: true,
            settled: (0, gap),
            highlighter: None,
        });
        if std::mem::take(&mut cache.stale) {
            cache.rows.truncate(cache.settled.1);
            match &self.content {
                Content::Code { language, text } => cache.extend_code(language, text),
                content => cache.rows.extend(render(content, self.unfolded, width)),
            }
        }
        &cache.rows
    }
}

impl Cache {
    /// Each finished line is highlighted once, however long the block grows.
    fn extend_code(&mut self, language: &str, text: &str) {
        let highlighter = self.highlighter.get_or_insert_with(|| Highlighter::new(language));
        for line in text[self.settled.0..].split_inclusive('\n') {
            let (finished, code) = (line.ends_with('\n'), line.trim_end_matches(['\r', '\n']));
            let styled =
                if finished { Line::highlighted(highlighter, code) } else { Line::of(PLAIN, code) };
            self.rows.extend(wrap(Line::of(PLAIN, "  "), &styled, self.width));
            if finished {
                self.settled = (self.settled.0 + line.len(), self.rows.len());
            }
        }
    }
}

fn render(content: &Content, unfolded: bool, width: usize) -> Vec<Row> {
    match content {
        Content::Prompt(text) => {
            let shown = if unfolded {
                text.as_str()
            } else {
                text::head(
                    text,
                    text.split_inclusive('\n')
                        .take(FOLDED_PROMPT)
                        .map(str::len)
                        .sum::<usize>()
                        .min(4000),
                )
            };
            let mut rows = paragraph(Line::of(ACCENT.patch(BOLD), "› "), BOLD, shown, width);
            rows.extend(more(text[shown.len()..].lines().count()));
            rows
        }
        Content::Prose(source) => markdown::render(source, width),
        Content::Code { .. } => Vec::new(),
        Content::Reasoning(text) if unfolded => {
            paragraph(Line::of(DIM, "∴ "), DIM, text.trim(), width)
        }
        Content::Reasoning(text) => {
            let latest = text::tail(text, 600)
                .lines()
                .rev()
                .find(|line| !line.trim().is_empty())
                .unwrap_or_default();
            vec![
                Line::of(DIM, &format!("∴ {}  {}", t!("transcript.thought"), latest.trim()))
                    .clipped(width)
                    .into(),
            ]
        }
        Content::Pending { call, tail } => {
            let mut rows =
                vec![call_row(Line::of(ACCENT, "· "), &call.name, &call.target(), "", width)];
            rows.extend(tail.lines().map(|line| output_row(line, width)));
            rows
        }
        Content::Result(result) => render_result(result, unfolded, width),
        Content::Plan(steps) => {
            let style = |step: &str| {
                if step.starts_with("[x]") {
                    DIM
                } else if step.starts_with("[>]") {
                    BOLD
                } else {
                    PLAIN
                }
            };
            steps
                .lines()
                .flat_map(|step| wrap(Line::of(PLAIN, "  "), &Line::of(style(step), step), width))
                .collect()
        }
        Content::Aside(message) => paragraph(Line::of(DIM, "· "), DIM, message, width),
        Content::Notice(message) => paragraph(Line::of(ACCENT, "! "), PLAIN, message, width),
        Content::Error(message) => paragraph(Line::of(BAD, "✗ "), BAD, message, width),
    }
}

fn render_result(result: &ToolResult, unfolded: bool, width: usize) -> Vec<Row> {
    let mark = if result.ok { Line::of(GOOD, "✓ ") } else { Line::of(BAD, "✗ ") };
    let mut rows = vec![call_row(mark, &result.tool, &result.target, &result.summary(), width)];
    for diff in &result.diffs {
        if result.diffs.len() > 1 {
            rows.push(
                Line::of(BOLD, &format!("  {}", diff.path))
                    .and(DIM, &format!("  {}", FileDiff::stat(std::slice::from_ref(diff))))
                    .into(),
            );
        }
        let most = if unfolded { usize::MAX } else { FOLDED_DIFF };
        rows.extend(diff::render(diff, most, width));
        rows.extend(more(diff.hunks.lines().count().saturating_sub(most)));
    }
    if unfolded || result.call.is_empty() {
        rows.extend(paragraph(Line::of(PLAIN, "  "), DIM, &result.output, width));
    } else if !result.ok && result.exit.is_some() {
        // The last line only repeats the exit status.
        let lines: Vec<&str> = result
            .output
            .lines()
            .rev()
            .skip(1)
            .filter(|line| !line.trim().is_empty())
            .take(FOLDED_FAILURE)
            .collect();
        rows.extend(lines.into_iter().rev().map(|line| output_row(line, width)));
    }
    rows
}

fn call_row(mark: Line, tool: &str, target: &str, summary: &str, width: usize) -> Row {
    let verb = Line::of(PLAIN, &verb(tool));
    let padding = " ".repeat(7_usize.saturating_sub(verb.width()).max(1));
    let summary = Line::of(DIM, &format!("  {summary}"));
    let room = width.saturating_sub(2);
    let line = verb
        .and(PLAIN, &padding)
        .and(PLAIN, target)
        .clipped(room.saturating_sub(summary.width().min(room / 2)));
    Row { gutter: mark, line: line.join(&summary).clipped(room), continues: false }
}

fn output_row(line: &str, width: usize) -> Row {
    Row {
        gutter: Line::of(DIM, "  │ "),
        line: Line::of(DIM, line).clipped(width.saturating_sub(4)),
        continues: false,
    }
}

fn more(lines: usize) -> Option<Row> {
    (lines > 0)
        .then(|| Line::of(DIM, &format!("  {}", t!("transcript.more", lines = lines))).into())
}
