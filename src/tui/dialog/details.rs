//! The body of a dialog: its texts, commands and diffs, in a window that scrolls.

use crate::protocol::{Detail, FileDiff, Question};
use crate::text::t;
use crate::tui::direction::Direction;
use crate::tui::render::{BOLD, CAUTION, DIM, Line, PLAIN, Row, diff, paragraph, wrap};

/// About how much of a title goes to other things than a path.
const TITLE_WITHOUT_PATH: usize = 24;

/// A question's details as rows, and which of them are in view.
#[derive(Default)]
pub struct Details {
    /// The width that the rows were made for.
    width: usize,
    rows: Vec<Row>,
    first_shown: usize,
    height: usize,
    /// In a review, the file that the rows are of, and the row at which each hunk starts.
    file: usize,
    hunk_starts: Vec<usize>,
}

impl Details {
    /// Renders the details, unless they are at this width already.
    pub fn lay_out(&mut self, question: &Question, width: usize) {
        if self.width != width {
            self.width = width;
            self.rows = render(question, width);
        }
    }

    /// Renders one file of a review instead, unless that is done. Another file starts at its top.
    pub fn lay_out_file(&mut self, file: usize, diff: &FileDiff, width: usize) {
        if self.file == file && self.width == width {
            return;
        }
        if self.file != file {
            self.first_shown = 0;
        }
        self.file = file;
        self.width = width;
        self.rows.clear();
        self.hunk_starts.clear();
        for hunk in diff::hunks(diff, usize::MAX, width) {
            self.hunk_starts.push(self.rows.len());
            self.rows.extend(hunk);
        }
    }

    /// Returns whether the view moved.
    pub fn scroll_to_hunk(&mut self, direction: Direction) -> bool {
        let from = self.first_shown;
        let mut starts = self.hunk_starts.iter().copied();
        let start = match direction {
            Direction::Forward => starts.find(|start| *start > from),
            Direction::Back => starts.rfind(|start| *start < from),
        };
        self.first_shown = start.unwrap_or(from);
        self.scroll(0);
        self.first_shown != from
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Shows as many rows as there is room for.
    pub fn fit_into(&mut self, room: usize) {
        self.height = self.rows.len().min(room);
        self.scroll(0);
    }

    pub fn page(&self) -> isize {
        self.height.max(1) as isize
    }

    pub fn scroll(&mut self, by: isize) {
        let last_page = self.rows.len().saturating_sub(self.height);
        self.first_shown = self.first_shown.saturating_add_signed(by).min(last_page);
    }

    pub fn shown(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().skip(self.first_shown).take(self.height)
    }

    /// Says which rows are in view, if those are only some, and that `keys` show the others.
    pub fn scroll_note(&self, keys: &str) -> Option<String> {
        let total = self.rows.len();
        if self.height == 0 || self.height >= total {
            return None;
        }
        let last = self.first_shown + self.height;
        let first = self.first_shown + 1;
        Some(t!("dialog.scrolled", keys = keys, first = first, last = last, total = total))
    }
}

fn render(question: &Question, width: usize) -> Vec<Row> {
    let diffs = question.diffs().count();
    let mut rows = Vec::new();
    let mut follows_command = false;
    for detail in &question.details {
        if follows_command && matches!(detail, Detail::Text(_)) {
            rows.push(Row::default());
        }
        follows_command = matches!(detail, Detail::Command(_));
        match detail {
            Detail::Text(text) => rows.extend(paragraph(Line::default(), PLAIN, text, width)),
            Detail::Warning(text) => {
                rows.extend(paragraph(Line::of(CAUTION, "! "), PLAIN, text, width));
            }
            Detail::Command(text) => {
                // `lines` would swallow a carriage return, which a shell does not.
                for line in text.split_terminator('\n') {
                    rows.extend(wrap(Line::of(DIM, "│ "), &Line::of(BOLD, line), width));
                }
            }
            Detail::Diff(file) => {
                if diffs > 1 || !title_shows_path(&question.title, file, width) {
                    rows.extend(wrap(Line::default(), &diff::heading(file), width));
                }
                rows.extend(diff::render(file, usize::MAX, width));
            }
            Detail::Chart(_) => {}
        }
    }
    rows
}

fn title_shows_path(title: &str, file: &FileDiff, width: usize) -> bool {
    title.contains(&file.path) && file.path.len() + TITLE_WITHOUT_PATH <= width
}
