//! From one frame to the next in as few bytes as will do.

use std::io::{self, Write};

use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};
use ratatui::style::Color;

pub struct Frame {
    pub cursor: Position,
    /// The rows at the top that hold the transcript, and so tend to move up together.
    pub scrolling_rows: u16,
}

#[derive(Default)]
pub struct Screen {
    shown: Buffer,
    spare: Buffer,
    cursor: Position,
}

impl Screen {
    /// The bytes that turn the terminal into what `paint` draws.
    pub fn update(
        &mut self,
        width: u16,
        height: u16,
        paint: impl FnOnce(&mut Buffer) -> Frame,
    ) -> io::Result<Vec<u8>> {
        let area = Rect::new(0, 0, width, height);
        let mut next = std::mem::take(&mut self.spare);
        next.resize(area);
        next.reset();
        let frame = paint(&mut next);
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            next.content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
        }
        let mut bytes = Vec::new();
        if next != self.shown || frame.cursor != self.cursor {
            bytes.extend_from_slice(b"\x1b[?2026h");
            if self.shown.area != area {
                self.shown = Buffer::empty(area);
                bytes.extend_from_slice(b"\x1b[2J");
            }
            self.scroll(&next, usize::from(frame.scrolling_rows.min(height)), &mut bytes)?;
            CrosstermBackend::new(&mut bytes).draw(self.shown.diff(&next).into_iter())?;
            write!(bytes, "\x1b[{};{}H\x1b[?2026l", frame.cursor.y + 1, frame.cursor.x + 1)?;
        }
        (self.spare, self.cursor) = (std::mem::replace(&mut self.shown, next), frame.cursor);
        Ok(bytes)
    }

    /// Lets the terminal move rows up itself, where that saves writing them again.
    fn scroll(&mut self, next: &Buffer, rows: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        let width = usize::from(next.area.width).max(1);
        let prints = |buffer: &Buffer| -> Vec<u64> {
            buffer.content.chunks(width).take(rows).map(fingerprint).collect()
        };
        let (old, new) = (prints(&self.shown), prints(next));
        let kept = |by: &usize| {
            old[*by..].iter().zip(&new).filter(|(old, new)| old == new && **old != 0).count()
        };
        let by = (0..old.len()).rev().max_by_key(kept).unwrap_or(0);
        if by > 0 {
            write!(bytes, "\x1b[1;{rows}r\x1b[{rows};1H{}\x1b[r", "\n".repeat(by))?;
            let region = &mut self.shown.content[..rows * width];
            region.rotate_left(by * width);
            region[(rows - by) * width..].fill(Cell::EMPTY);
        }
        Ok(())
    }
}

/// Zero for a blank row.
fn fingerprint(row: &[Cell]) -> u64 {
    row.iter()
        .flat_map(|cell| cell.symbol().bytes())
        .fold(0, |sum: u64, byte| sum.wrapping_mul(31).wrapping_add(u64::from(byte ^ b' ')))
}
