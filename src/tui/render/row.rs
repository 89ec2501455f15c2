//! Rows of the screen, and how a line is wrapped into them.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::line::{Line, cell_width};
use super::style::{DIM, PLAIN, Tint};
use crate::text::t;

/// Wide punctuation that must not start a row.
const CLOSING_MARKS: &str = "，。、；：！？）」』";

/// One row of the screen. A copy leaves out the gutter, and joins a wrapped line again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// What stands before the text, such as a mark or a line number.
    pub gutter: Line,
    pub line: Line,
    /// The line goes on in the next row.
    pub continues: bool,
    /// It covers the row from the gutter's sign to the right edge.
    pub tint: Option<Tint>,
}

impl From<Line> for Row {
    fn from(line: Line) -> Self {
        Self { line, ..Self::default() }
    }
}

impl Row {
    pub fn paint(&self, buffer: &mut Buffer, area: Rect) {
        let x = self.gutter.paint(buffer, area).max(area.x);
        if let Some(tint) = self.tint {
            let sign = x.saturating_sub(2).max(area.x);
            buffer.set_style(Rect { x: sign, width: area.right() - sign, ..area }, tint.style());
        }
        self.line.paint(buffer, Rect { x, width: area.right().saturating_sub(x), ..area });
    }
}

/// Plain text of any number of lines. `mark` stands before the first.
pub fn paragraph(mark: Line, style: Style, text: &str, width: usize) -> Vec<Row> {
    let blank = Line::of(PLAIN, &" ".repeat(mark.width()));
    let mut gutter = mark;
    let mut rows = Vec::new();
    for line in text.lines() {
        rows.extend(wrap(gutter, &Line::of(style, line), width));
        gutter = blank.clone();
    }
    rows
}

/// Adds a row that says how many lines are folded away, if any are.
pub fn note_folded_lines(rows: &mut Vec<Row>, lines: usize) {
    if lines > 0 {
        rows.push(Line::of(DIM, &format!("  {}", t!("transcript.more", lines = lines))).into());
    }
}

/// Puts as many parts on each line as fit, with `joint` between them.
pub fn pack(parts: Vec<Line>, joint: &Line, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut line = Line::default();
    for part in parts {
        if line.is_empty() {
            line = part;
        } else if line.width() + joint.width() + part.width() <= width {
            line = line.join(joint).join(&part);
        } else {
            lines.push(line);
            line = part;
        }
    }
    lines.push(line);
    lines
}

/// Wraps at spaces and between wide characters. Rows after the first hang under the gutter.
pub fn wrap(mut gutter: Line, line: &Line, width: usize) -> Vec<Row> {
    let hanging = hanging_gutter(&gutter);
    let room = width.saturating_sub(gutter.width()).max(2);
    let cells: Vec<(Style, &str)> = line.graphemes().collect();
    let mut rest = cells.as_slice();
    let mut rows = Vec::new();
    loop {
        let (taken, left) = rest.split_at(cells_that_fit(rest, room));
        let mut line = Line::default();
        for (style, grapheme) in taken {
            line.push_safe(*style, grapheme);
        }
        rows.push(Row { gutter, line, continues: !left.is_empty(), tint: None });
        if left.is_empty() {
            return rows;
        }
        gutter = hanging.clone();
        rest = left;
    }
}

/// A gutter of the same width that keeps only the bars.
fn hanging_gutter(gutter: &Line) -> Line {
    let mut text = String::new();
    for (_, mark) in gutter.graphemes() {
        if mark == "│" {
            text += mark;
        } else {
            text += &" ".repeat(cell_width(mark));
        }
    }
    Line::of(DIM, &text)
}

/// How many of these cells go on one row. A row breaks early only once it is half full.
fn cells_that_fit(cells: &[(Style, &str)], room: usize) -> usize {
    let mut used = 0;
    let mut last_break = None;
    for (at, (_, grapheme)) in cells.iter().enumerate() {
        let is_wide = grapheme.width() > 1 && !CLOSING_MARKS.contains(grapheme);
        if at > 0 && used * 2 >= room && (is_wide || cells[at - 1].1 == " ") {
            last_break = Some(at);
        }
        used += cell_width(grapheme);
        if used > room && at > 0 {
            // One space may hang over the edge, so that the next row does not start with it.
            return if *grapheme == " " { at + 1 } else { last_break.unwrap_or(at) };
        }
    }
    cells.len()
}
