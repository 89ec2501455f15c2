//! Sharing out a dialog's room among its parts, and drawing its box.

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::widgets::{Block, BorderType, Widget};

use super::footer::Footer;
use super::state::Dialog;
use crate::tui::render::{ACCENT, BOLD, CAUTION, Line, PLAIN, Row};

/// The border, and a column of padding on each side.
const FRAME: Margin = Margin::new(2, 1);

/// What a dialog took of the screen.
pub struct Painted {
    pub height: u16,
    /// Set if text can be typed.
    pub caret: Option<Position>,
}

impl Dialog {
    /// Paints at the bottom of `room`.
    pub fn paint(&mut self, buffer: &mut Buffer, room: Rect, now: Instant) -> Painted {
        let width = usize::from(room.width.saturating_sub(2 * FRAME.horizontal));
        let height = usize::from(room.height.saturating_sub(2 * FRAME.vertical));
        let footer = Footer::of(self, width, now);
        let footer_height = footer.rows.len();
        let body_height = height.saturating_sub(footer_height);
        let mut rows = if self.is_review() {
            self.review_body(body_height, width)
        } else {
            self.body(body_height, width)
        };
        rows.extend(footer.rows);

        let box_height = (rows.len() as u16 + 2 * FRAME.vertical).min(room.height);
        let area = Rect { y: room.bottom() - box_height, height: box_height, ..room };
        self.paint_border(buffer, area);
        let inner = area.inner(FRAME);
        for (row, screen_row) in rows.iter().zip(inner.rows()) {
            row.paint(buffer, screen_row);
        }
        let footer_y = inner.bottom().saturating_sub(footer_height as u16);
        let caret =
            footer.caret_column.map(|column| Position::new(inner.x + column as u16, footer_y));
        Painted { height: box_height, caret }
    }

    /// The details and the list, and a blank row after them where there is room.
    fn body(&mut self, room: usize, width: usize) -> Vec<Row> {
        self.details.lay_out(&self.question, width);
        // The details are sure of half the room, and get what the list leaves.
        let reserved = self.details.row_count().min(room / 2);
        let list = self.list.render(&self.question.rows, room.saturating_sub(reserved + 1), width);
        let gap = usize::from(room > 3);
        self.details.fit_into(room.saturating_sub(list.len() + gap));

        let mut rows: Vec<Row> = self.details.shown().cloned().collect();
        rows.extend(list);
        if !rows.is_empty() && rows.len() < room {
            rows.push(Row::default());
        }
        rows
    }

    /// The title is on the top edge, and the place in the details or the list on the bottom one.
    fn paint_border(&self, buffer: &mut Buffer, area: Rect) {
        let border = Block::bordered().border_type(BorderType::Rounded).border_style(ACCENT);
        border.render(area, buffer);
        let edge = area.inner(Margin::new(1, 0));
        let title = Line::of(BOLD, &format!(" {} ", self.question.title));
        title.clipped(usize::from(edge.width)).paint(buffer, edge);
        let bottom_edge = Rect { y: edge.bottom().saturating_sub(1), ..edge };
        // Where there is a list, the arrows move through that.
        let has_arrows = self.question.rows.is_empty() || self.is_review();
        if let Some(note) =
            self.details.scroll_note(if has_arrows { "↑↓" } else { "PgUp PgDn" })
        {
            Line::of(CAUTION, &format!(" {note} ")).paint(buffer, bottom_edge);
        } else if !self.is_review()
            && let Some(place) = self.list.place()
        {
            Line::of(PLAIN, &format!(" ↑↓ {place} ")).paint(buffer, bottom_edge);
        }
    }
}
