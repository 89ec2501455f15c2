//! The review of changed files: their list, and below it the diff of the highlighted one.

use crossterm::event::{KeyCode, KeyEvent};

use super::state::Dialog;
use crate::protocol::Detail;
use crate::tui::direction::Direction;
use crate::tui::render::{BOLD, DIM, Line, Row, paragraph};

impl Dialog {
    /// Returns whether the key is one that moves through the review.
    pub fn review_key(&mut self, key: KeyEvent) -> bool {
        if !self.is_review() {
            return false;
        }
        match key.code {
            KeyCode::Right | KeyCode::Tab => _ = self.next_file(Direction::Forward),
            KeyCode::Left | KeyCode::BackTab => _ = self.next_file(Direction::Back),
            KeyCode::Char('n') => self.next_hunk(Direction::Forward),
            KeyCode::Char('p') => self.next_hunk(Direction::Back),
            KeyCode::Down | KeyCode::Char('j') => self.details.scroll(1),
            KeyCode::Up | KeyCode::Char('k') => self.details.scroll(-1),
            KeyCode::PageDown | KeyCode::Char(' ') => self.details.scroll(self.details.page()),
            KeyCode::PageUp => self.details.scroll(-self.details.page()),
            KeyCode::Home => self.details.scroll(isize::MIN),
            KeyCode::End => self.details.scroll(isize::MAX),
            _ => return false,
        }
        true
    }

    /// Returns whether there was one.
    fn next_file(&mut self, direction: Direction) -> bool {
        let before = self.list.highlighted();
        self.list.advance(if direction == Direction::Forward { 1 } else { -1 });
        let width = self.details.width();
        self.lay_out_file(width);
        self.list.highlighted() != before
    }

    /// From a file's last hunk it goes on to the next file, and from its first to the one before.
    fn next_hunk(&mut self, direction: Direction) {
        if self.details.scroll_to_hunk(direction) {
            return;
        }
        if self.next_file(direction) && direction == Direction::Back {
            while self.details.scroll_to_hunk(Direction::Forward) {}
        }
    }

    fn lay_out_file(&mut self, width: usize) {
        if let Some(file) = self.list.highlighted()
            && let Some(diff) = self.question.diffs().nth(file)
        {
            self.details.lay_out_file(file, diff, width);
        }
    }

    /// It takes all the room, so that nothing jumps from one file to the next.
    pub(super) fn review_body(&mut self, room: usize, width: usize) -> Vec<Row> {
        let files = &self.question.rows;
        let mut rows = self.list.render(files, (room / 3).max(1), width);
        for detail in &self.question.details {
            if let Detail::Text(text) = detail {
                rows.extend(paragraph(Line::default(), DIM, text, width).into_iter().take(2));
            }
        }
        if let Some(file) = self.list.highlighted() {
            let place = format!("── {}/{} ", file + 1, files.len());
            let heading = Line::of(DIM, &place).and(BOLD, &files[file].label).and(DIM, " ");
            let rule = "─".repeat(width.saturating_sub(heading.width()));
            rows.push(heading.and(DIM, &rule).clipped(width).into());
        }
        self.lay_out_file(width);
        self.details.fit_into(room.saturating_sub(rows.len() + 1));
        rows.extend(self.details.shown().cloned());
        rows.resize(room, Row::default());
        rows
    }
}
