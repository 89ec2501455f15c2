//! A Markdown table, with its widest columns wrapped until it fits.

use super::line::Line;
use super::row::wrap;
use super::style::{DIM, PLAIN};

/// The width of ` │ `.
const DIVIDER_WIDTH: usize = 3;
const NARROWEST_COLUMN: usize = 2;

/// `rows` holds the cells of each row, and the first row is the head.
pub fn render(rows: &[Vec<Line>], room: usize) -> Vec<Line> {
    let widths = column_widths(rows, room);
    let mut lines = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        lines.extend(render_row(row, &widths));
        if number == 0 {
            let rules: Vec<String> = widths.iter().map(|width| "─".repeat(*width)).collect();
            lines.push(Line::of(DIM, &rules.join("─┼─")));
        }
    }
    lines
}

/// Each column's own width, under the highest cap with which all of them fit.
fn column_widths(rows: &[Vec<Line>], room: usize) -> Vec<usize> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut natural = vec![0; columns];
    for row in rows {
        for (width, cell) in natural.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    let room = room.saturating_sub(DIVIDER_WIDTH * columns.saturating_sub(1));
    let fits = |cap: &usize| natural.iter().map(|width| width.min(cap)).sum::<usize>() <= room;
    let cap = (NARROWEST_COLUMN..=room).rfind(fits).unwrap_or(NARROWEST_COLUMN);
    natural.into_iter().map(|width| width.min(cap)).collect()
}

fn render_row(row: &[Line], widths: &[usize]) -> Vec<Line> {
    let mut cells = Vec::new();
    for (cell, width) in row.iter().zip(widths) {
        cells.push(wrap(Line::default(), cell, *width));
    }
    let height = cells.iter().map(Vec::len).max().unwrap_or(0);
    let blank = Line::default();
    let mut lines = Vec::new();
    for depth in 0..height {
        let mut line = Line::default();
        for (column, cell) in cells.iter().enumerate() {
            let part = cell.get(depth).map_or(&blank, |row| &row.line);
            line = line.join(part);
            if column + 1 < cells.len() {
                // A space that hangs over the cell's edge takes the place of the divider's first.
                let padding = (widths[column] + 1).saturating_sub(part.width());
                line = line.and(PLAIN, &" ".repeat(padding)).and(DIM, "│ ");
            }
        }
        lines.push(line);
    }
    lines
}
