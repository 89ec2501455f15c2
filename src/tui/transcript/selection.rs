//! Places in the transcript, and the text that a drag of the mouse covers.

use std::ops::Range;

use crate::tui::render::{Row, cell_width};

/// Stands for a column past the end of any row.
const ROW_END: usize = usize::MAX;

/// A row of a block. The view hangs on to one, so it stays put whatever else changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub block: usize,
    pub row: usize,
}

/// One cell of the transcript.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub place: Place,
    pub column: usize,
}

/// Where a drag began and where it is now. Both cells are part of it.
#[derive(Clone, Copy)]
pub struct Selection {
    pub anchor: Point,
    pub head: Point,
}

impl Place {
    pub fn start_of(block: usize) -> Self {
        Self { block, row: 0 }
    }
}

impl Selection {
    /// The mouse has not moved, so nothing is selected.
    pub fn is_click(&self) -> bool {
        self.anchor == self.head
    }

    pub fn blocks(&self) -> Range<usize> {
        self.first().place.block..self.last().place.block + 1
    }

    /// The columns that are selected in the row at `place`.
    pub fn columns(&self, place: Place) -> Option<Range<usize>> {
        let first = self.first();
        let last = self.last();
        if self.is_click() || place < first.place || place > last.place {
            return None;
        }
        let start = if place == first.place { first.column } else { 0 };
        let end = if place == last.place { last.column + 1 } else { ROW_END };
        Some(start..end)
    }

    /// Adds the selected part of a row to `copied`, as its source had it.
    pub fn copy_row(&self, place: Place, row: &Row, copied: &mut String) {
        let Some(columns) = self.columns(place) else { return };
        let mut column = row.gutter.width();
        for (_, grapheme) in row.line.graphemes() {
            let next_column = column + cell_width(grapheme);
            if next_column > columns.start && column < columns.end {
                copied.push_str(grapheme);
            }
            column = next_column;
        }
        if !row.continues && columns.end == ROW_END {
            copied.push('\n');
        }
    }

    fn first(&self) -> Point {
        self.anchor.min(self.head)
    }

    fn last(&self) -> Point {
        self.anchor.max(self.head)
    }
}
