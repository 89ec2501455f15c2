//! The composer's text cut into rows, and where the caret is among them.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::text::visible;
use crate::tui::direction::Direction;
use crate::tui::render::cell_width;

/// A text at a width. It has at least one row.
pub struct Layout<'a> {
    text: &'a str,
    /// The bytes of each row, without its line end.
    rows: Vec<Range<usize>>,
    pub caret_row: usize,
    pub caret_column: usize,
}

impl<'a> Layout<'a> {
    pub fn new(text: &'a str, caret: usize, width: usize) -> Self {
        let rows = break_rows(text, width.max(2));
        let caret_row = rows.iter().rposition(|row| row.start <= caret).unwrap_or(0);
        let caret_column = columns(&text[rows[caret_row].start..caret]);
        Self { text, rows, caret_row, caret_column }
    }

    pub fn rows(&self) -> impl Iterator<Item = &'a str> {
        self.rows.iter().map(|row| &self.text[row.clone()])
    }

    /// The text of the row that has the caret.
    pub fn current_row(&self) -> &'a str {
        &self.text[self.rows[self.caret_row].clone()]
    }

    /// The byte that is above or below the caret, if there is a row there.
    pub fn neighbour(&self, direction: Direction) -> Option<usize> {
        let row = match direction {
            Direction::Back => self.rows.get(self.caret_row.checked_sub(1)?)?,
            Direction::Forward => self.rows.get(self.caret_row + 1)?,
        };
        let text = &self.text[row.clone()];
        for (at, _) in text.grapheme_indices(true) {
            if columns(&text[..at]) >= self.caret_column {
                return Some(row.start + at);
            }
        }
        Some(row.end)
    }
}

/// Breaks at line ends, and after the last space that fits.
fn break_rows(text: &str, width: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0;
    let mut after_space = None;
    for (at, grapheme) in text.grapheme_indices(true) {
        if grapheme.ends_with('\n') {
            rows.push(start..at);
            start = at + grapheme.len();
            used = 0;
            after_space = None;
            continue;
        }
        let needed = columns(grapheme);
        if used + needed > width && at > start {
            let end = after_space.take().unwrap_or(at);
            rows.push(start..end);
            start = end;
            used = columns(&text[end..at]);
        }
        used += needed;
        if grapheme == " " {
            after_space = Some(at + 1);
        }
    }
    rows.push(start..text.len());
    rows
}

fn columns(text: &str) -> usize {
    visible(text).graphemes(true).map(cell_width).sum()
}
