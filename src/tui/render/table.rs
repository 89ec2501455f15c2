//! A Markdown table, with its widest columns wrapped until it fits.

use super::{DIM, Line, PLAIN, wrap};

const DIVIDER: &str = " │ ";

pub fn render(rows: &[Vec<Line>], room: usize) -> Vec<Line> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or(0)
    };
    let natural: Vec<usize> = (0..columns).map(widest).collect();
    let room = room.saturating_sub(3 * columns.saturating_sub(1));
    let cap = (2..=room)
        .rev()
        .find(|cap| natural.iter().map(|width| width.min(cap)).sum::<usize>() <= room)
        .unwrap_or(2);
    let widths: Vec<usize> = natural.iter().map(|width| *width.min(&cap)).collect();

    let mut lines = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| wrap(Line::default(), cell, *width))
            .collect();
        for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = Line::default();
            for (column, (cell, width)) in cells.iter().zip(&widths).enumerate() {
                let part = cell.get(depth).map(|row| row.line.clone()).unwrap_or_default();
                line = line.join(&part);
                if column + 1 < cells.len() {
                    // A space that hangs over the cell's edge takes the place of the divider's first.
                    line = line
                        .and(PLAIN, &" ".repeat((width + 1).saturating_sub(part.width())))
                        .and(DIM, DIVIDER.trim_start());
                }
            }
            lines.push(line);
        }
        if number == 0 {
            lines.push(Line::of(
                DIM,
                &widths.iter().map(|width| "─".repeat(*width)).collect::<Vec<_>>().join("─┼─"),
            ));
        }
    }
    lines
}
