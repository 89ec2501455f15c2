//! Which rows of the transcript are in view, and what is selected or found among them.

use std::collections::BTreeSet;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::Transcript;
use crate::tui::render::{MARKED, Row, cell_width};

/// Blocks further than this from the view give up their rows.
const KEPT_BLOCKS: usize = 100;

/// A block, and a row of it. The view hangs on to one, so it stays put whatever else changes.
type Place = (usize, usize);

#[derive(Default)]
pub struct Viewport {
    /// `None` follows the end.
    top: Option<Place>,
    area: Rect,
    shown: Vec<Place>,
    rendered: BTreeSet<usize>,
    /// Where a drag began and where it is now, each with its column.
    selection: Option<[(Place, u16); 2]>,
    /// What is searched for, in lower case.
    pub needle: String,
    found: Option<Place>,
}

impl Viewport {
    pub fn follow(&mut self) {
        (self.top, self.selection, self.found) = (None, None, None);
    }

    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn is_near_start(&self) -> bool {
        self.shown.first().is_none_or(|(block, _)| *block < 20)
    }

    pub fn bottom(&self) -> u16 {
        self.area.bottom()
    }

    pub fn page(&self) -> isize {
        self.area.height.saturating_sub(2).max(1) as isize
    }

    /// Blocks were added before all the others.
    pub fn shift(&mut self, by: usize) {
        self.top
            .iter_mut()
            .chain(&mut self.found)
            .chain(&mut self.shown)
            .for_each(|(block, _)| *block += by);
        self.rendered = self.rendered.iter().map(|block| block + by).collect();
        self.selection = None;
    }

    fn rows<'a>(&mut self, transcript: &'a mut Transcript, block: usize) -> &'a [Row] {
        self.rendered.insert(block);
        transcript
            .blocks
            .get_mut(block)
            .map_or(&[], |block| block.rows(usize::from(self.area.width)))
    }

    /// The place this many rows further down or up, or as far as there are rows.
    fn walk(&mut self, transcript: &mut Transcript, (mut block, row): Place, by: isize) -> Place {
        let mut row = row as isize + by;
        while row < 0 && block > 0 {
            block -= 1;
            row += self.rows(transcript, block).len() as isize;
        }
        while block < transcript.blocks.len() && row >= self.rows(transcript, block).len() as isize
        {
            row -= self.rows(transcript, block).len() as isize;
            block += 1;
        }
        (block, row.max(0) as usize)
    }

    fn last_page(&mut self, transcript: &mut Transcript) -> Place {
        self.walk(transcript, (transcript.blocks.len(), 0), -(self.area.height as isize))
    }

    pub fn scroll(&mut self, transcript: &mut Transcript, by: isize) {
        let end = self.last_page(transcript);
        let top = self.walk(transcript, self.top.unwrap_or(end), by);
        self.top = (top < end).then_some(top);
    }

    pub fn scroll_to_start(&mut self) {
        self.top = Some((0, 0));
    }

    pub fn paint(&mut self, transcript: &mut Transcript, buffer: &mut Buffer, area: Rect) {
        self.area = area;
        self.top = self.top.filter(|(block, _)| *block < transcript.blocks.len());
        let (first, mut skip) = self.top.unwrap_or_else(|| self.last_page(transcript));
        self.shown.clear();
        let mut lines = area.rows();
        for block in first..transcript.blocks.len() {
            if self.shown.len() == usize::from(area.height) {
                break;
            }
            let rows = self.rows(transcript, block);
            for ((number, row), line) in rows
                .iter()
                .enumerate()
                .skip(std::mem::take(&mut skip).min(rows.len().saturating_sub(1)))
                .zip(&mut lines)
            {
                row.paint(buffer, line);
                self.mark((block, number), row, buffer, line);
                self.shown.push((block, number));
            }
        }
        let near =
            first.saturating_sub(KEPT_BLOCKS)..first + usize::from(area.height) + KEPT_BLOCKS;
        for far in self.rendered.extract_if(.., |block| !near.contains(block)) {
            transcript.blocks.get_mut(far).into_iter().for_each(super::Block::forget_rows);
        }
    }

    fn mark(&self, place: Place, row: &Row, buffer: &mut Buffer, line: Rect) {
        let mut mark = |from: usize, to: usize| {
            let (from, to) =
                (from.min(usize::from(line.width)) as u16, to.min(usize::from(line.width)) as u16);
            buffer.set_style(
                Rect { x: line.x + from, width: to.saturating_sub(from), ..line },
                MARKED,
            );
        };
        if let Some((from, to)) = self.selected_columns(place) {
            mark(from.max(row.gutter.width()), to.min(row.gutter.width() + row.line.width()));
        }
        if !self.needle.is_empty() {
            let text = row.line.text().to_lowercase();
            let column = |at: usize| {
                row.gutter.width() + crate::tui::render::Line::of(MARKED, &text[..at]).width()
            };
            text.match_indices(&self.needle)
                .for_each(|(at, found)| mark(column(at), column(at + found.len())));
        }
    }

    fn selected_columns(&self, place: Place) -> Option<(usize, usize)> {
        let [a, b] = self.selection.filter(|[a, b]| a != b)?;
        let ((first, from), (last, to)) = (a.min(b), a.max(b));
        (first..=last).contains(&place).then(|| {
            (
                if place == first { usize::from(from) } else { 0 },
                if place == last { usize::from(to) + 1 } else { usize::MAX },
            )
        })
    }

    fn locate(&self, at: Position) -> Option<(Place, u16)> {
        let place =
            self.shown.get(usize::from(at.y.saturating_sub(self.area.y))).or(self.shown.last())?;
        Some((*place, at.x.saturating_sub(self.area.x)))
    }

    pub fn press(&mut self, at: Position) {
        self.selection = self
            .locate(at)
            .filter(|_| usize::from(at.y) < self.shown.len())
            .map(|start| [start; 2]);
    }

    pub fn drag(&mut self, transcript: &mut Transcript, at: Position) {
        if let (Some(now), Some([_, end])) = (self.locate(at), &mut self.selection) {
            *end = now;
            self.scroll(
                transcript,
                isize::from(at.y >= self.area.bottom()) - isize::from(at.y == self.area.y),
            );
        }
    }

    /// A click folds or unfolds a block. A drag gives the text under it, as its source had it.
    pub fn release(&mut self, transcript: &mut Transcript) -> Option<String> {
        let [(a, _), (b, _)] = self.selection?;
        if self.selected_columns(a).is_none() {
            transcript.blocks.get_mut(a.0)?.unfold(None);
            return None;
        }
        let mut copied = String::new();
        for block in a.0.min(b.0)..=a.0.max(b.0) {
            for (number, row) in self.rows(transcript, block).iter().enumerate() {
                let Some((from, to)) = self.selected_columns((block, number)) else { continue };
                let mut column = row.gutter.width();
                for (_, grapheme) in row.line.graphemes() {
                    if column + cell_width(grapheme) > from && column < to {
                        copied += grapheme;
                    }
                    column += cell_width(grapheme);
                }
                if !row.continues && to == usize::MAX {
                    copied.push('\n');
                }
            }
        }
        Some(copied)
    }

    /// Moves to the next row that has the needle. Returns whether there was one.
    pub fn find(&mut self, transcript: &mut Transcript, backwards: bool, again: bool) -> bool {
        let from = self.found.filter(|_| again).unwrap_or((transcript.blocks.len(), 0));
        let order: Vec<usize> = if backwards {
            (0..transcript.blocks.len().min(from.0 + 1)).rev().collect()
        } else {
            (from.0..transcript.blocks.len()).collect()
        };
        let needle = self.needle.clone();
        for block in order {
            if needle.is_empty() || !transcript.blocks[block].contains(&needle) {
                continue;
            }
            transcript.blocks[block].unfold(Some(true));
            let rows = self.rows(transcript, block).iter().enumerate();
            let mut places: Vec<Place> = rows
                .filter(|(_, row)| row.line.text().to_lowercase().contains(&needle))
                .map(|(row, _)| (block, row))
                .collect();
            // The match may be split over two rows.
            places.extend(places.is_empty().then_some((block, 0)));
            let next = if backwards {
                places.into_iter().rfind(|place| *place < from)
            } else {
                places.into_iter().find(|place| *place > from)
            };
            if let Some(place) = next {
                (self.found, self.top) =
                    (Some(place), Some(self.walk(transcript, place, -self.page() / 2)));
                return true;
            }
        }
        false
    }
}
