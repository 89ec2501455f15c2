//! From one frame to the next in as few bytes as will do.

use std::io::{self, Write};

use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};

use super::palette::Palette;

/// The terminal shows what is between these at once, so a frame never flickers.
const BEGIN_UPDATE: &str = "\x1b[?2026h";
const END_UPDATE: &str = "\x1b[?2026l";
const CLEAR: &str = "\x1b[2J";
/// The fingerprint of a blank row.
const BLANK: u64 = 0;

/// What there is to know about a frame besides its cells.
pub struct Frame {
    pub cursor: Position,
    /// The rows at the top that hold the transcript, and so tend to move up together.
    pub scrolling_rows: u16,
}

/// What the terminal shows now.
#[derive(Default)]
pub struct Screen {
    shown: Buffer,
    /// The frame before, whose memory the next one uses.
    spare: Buffer,
    /// One for each row of `shown`.
    fingerprints: Vec<u64>,
    cursor: Position,
}

impl Screen {
    /// The bytes that turn the terminal into what `paint` draws.
    pub fn update(
        &mut self,
        width: u16,
        height: u16,
        palette: &Palette,
        paint: impl FnOnce(&mut Buffer) -> Frame,
    ) -> io::Result<Vec<u8>> {
        let area = Rect::new(0, 0, width, height);
        let mut next = std::mem::take(&mut self.spare);
        next.resize(area);
        next.reset();
        let frame = paint(&mut next);
        palette.apply(&mut next);
        let changes = self.changes(&next, &frame)?;
        let mut bytes = Vec::new();
        if !changes.is_empty() || frame.cursor != self.cursor {
            bytes.extend(BEGIN_UPDATE.bytes().chain(changes));
            write!(bytes, "\x1b[{};{}H{END_UPDATE}", frame.cursor.y + 1, frame.cursor.x + 1)?;
        }
        self.spare = std::mem::replace(&mut self.shown, next);
        self.cursor = frame.cursor;
        Ok(bytes)
    }

    fn changes(&mut self, next: &Buffer, frame: &Frame) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.shown.area != next.area {
            self.shown = Buffer::empty(next.area);
            self.fingerprints = fingerprints(&self.shown);
            write!(bytes, "{CLEAR}")?;
        }
        let before = std::mem::replace(&mut self.fingerprints, fingerprints(next));
        let rows = usize::from(frame.scrolling_rows).min(before.len());
        self.scroll(rows, best_shift(&before[..rows], &self.fingerprints[..rows]), &mut bytes)?;
        let cells = self.shown.diff(next);
        if !cells.is_empty() {
            CrosstermBackend::new(&mut bytes).draw(cells.into_iter())?;
        }
        Ok(bytes)
    }

    /// Lets the terminal move the top rows up itself, which saves writing them again.
    fn scroll(&mut self, rows: usize, by: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        if by == 0 {
            return Ok(());
        }
        // This limits scrolling to those rows, feeds lines at their bottom, and lifts the limit.
        write!(bytes, "\x1b[1;{rows}r\x1b[{rows};1H{}\x1b[r", "\n".repeat(by))?;
        let width = usize::from(self.shown.area.width);
        let region = &mut self.shown.content[..rows * width];
        region.rotate_left(by * width);
        region[(rows - by) * width..].fill(Cell::EMPTY);
        Ok(())
    }
}

/// The smallest move up that puts the most old rows where the new frame has them.
fn best_shift(old: &[u64], new: &[u64]) -> usize {
    let rows_kept = |by: &usize| {
        old[*by..].iter().zip(new).filter(|(old, new)| old == new && **old != BLANK).count()
    };
    (0..old.len()).rev().max_by_key(rows_kept).unwrap_or(0)
}

fn fingerprints(buffer: &Buffer) -> Vec<u64> {
    let width = usize::from(buffer.area.width).max(1);
    buffer.content.chunks(width).map(fingerprint).collect()
}

fn fingerprint(row: &[Cell]) -> u64 {
    let mut sum = BLANK;
    for byte in row.iter().flat_map(|cell| cell.symbol().bytes()) {
        sum = sum.wrapping_mul(31).wrapping_add(u64::from(byte ^ b' '));
    }
    sum
}
