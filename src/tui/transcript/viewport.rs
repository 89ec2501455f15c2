//! Which rows of the transcript are in view, and what is selected or found among them.

use std::collections::BTreeSet;
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::conversation::Transcript;
use super::selection::{Place, Point, Selection};
use crate::tui::direction::Direction;
use crate::tui::render::{Line, MARKED, PLAIN, Row};

/// Blocks further than this from the view give up their rows.
const KEPT_BLOCKS: usize = 100;
/// Within this many blocks of the start, older history is worth loading.
const NEAR_START: usize = 20;

/// The window onto the transcript. Its work depends on its height, not on the transcript's length.
#[derive(Default)]
pub struct Viewport {
    /// The first row in view. `None` follows the end.
    top: Option<Place>,
    area: Rect,
    /// What each row of the screen had in the last frame.
    shown: Vec<Place>,
    /// The blocks that hold rows.
    rendered: BTreeSet<usize>,
    selection: Option<Selection>,
    /// What is searched for, in lower case.
    pub needle: String,
    found: Option<Place>,
    /// The one block that has been opened with the keys.
    opened: Option<usize>,
}

impl Viewport {
    pub fn follow(&mut self) {
        self.top = None;
        self.selection = None;
        self.found = None;
    }

    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn is_near_start(&self) -> bool {
        self.shown.first().is_none_or(|place| place.block < NEAR_START)
    }

    pub fn bottom(&self) -> u16 {
        self.area.bottom()
    }

    /// How many rows Page Up and Page Down move.
    pub fn page(&self) -> isize {
        self.area.height.saturating_sub(2).max(1) as isize
    }

    /// Keeps the view in place after blocks were added before all the others.
    pub fn shift(&mut self, added_blocks: usize) {
        for place in self.top.iter_mut().chain(&mut self.found).chain(&mut self.shown) {
            place.block += added_blocks;
        }
        self.opened = self.opened.map(|block| block + added_blocks);
        self.rendered = self.rendered.iter().map(|block| block + added_blocks).collect();
        self.selection = None;
    }

    pub fn scroll(&mut self, transcript: &mut Transcript, by: isize) {
        let last_page = self.last_page(transcript);
        let top = self.walk(transcript, self.top.unwrap_or(last_page), by);
        self.top = if top < last_page { Some(top) } else { None };
    }

    pub fn scroll_to_start(&mut self) {
        self.top = Some(Place::start_of(0));
    }

    /// Opens the step before or after the one that was opened last, and folds that one.
    pub fn open_step(&mut self, transcript: &mut Transcript, direction: Direction) {
        let count = transcript.blocks.len();
        let from = self.opened.unwrap_or(count).min(count);
        let can_open = |block: &usize| transcript.blocks[*block].content().can_open();
        let next = match direction {
            Direction::Back => (0..from).rfind(can_open).or(self.opened),
            Direction::Forward => (from + 1..count).find(can_open),
        };
        self.close_step(transcript);
        let Some(index) = next.filter(|index| *index < count) else {
            self.follow();
            return;
        };
        transcript.blocks[index].set_unfolded(true);
        self.opened = Some(index);
        self.top = Some(Place::start_of(index));
        self.scroll(transcript, 0);
    }

    pub fn has_open_step(&self) -> bool {
        self.opened.is_some()
    }

    pub fn close_step(&mut self, transcript: &mut Transcript) {
        let unfolded = transcript.is_unfolded();
        if let Some(block) = self.opened.take().and_then(|at| transcript.blocks.get_mut(at)) {
            block.set_unfolded(unfolded);
        }
    }

    fn rows<'a>(&mut self, transcript: &'a mut Transcript, block: usize) -> &'a [Row] {
        self.rendered.insert(block);
        match transcript.blocks.get_mut(block) {
            Some(block) => block.rows(usize::from(self.area.width)),
            None => &[],
        }
    }

    /// The place this many rows further down or up, or as far as there are rows.
    fn walk(&mut self, transcript: &mut Transcript, from: Place, by: isize) -> Place {
        let mut block = from.block;
        let mut row = from.row as isize + by;
        while row < 0 && block > 0 {
            block -= 1;
            row += self.rows(transcript, block).len() as isize;
        }
        while block < transcript.blocks.len() {
            let height = self.rows(transcript, block).len() as isize;
            if row < height {
                break;
            }
            row -= height;
            block += 1;
        }
        Place { block, row: row.max(0) as usize }
    }

    /// The top of the view while it follows the end.
    fn last_page(&mut self, transcript: &mut Transcript) -> Place {
        let end = Place::start_of(transcript.blocks.len());
        self.walk(transcript, end, -(self.area.height as isize))
    }

    pub fn paint(&mut self, transcript: &mut Transcript, buffer: &mut Buffer, area: Rect) {
        let has_grown = area.height > self.area.height;
        self.area = area;
        // The end may have come into view.
        if has_grown && self.top.is_some() && self.found.is_none() {
            self.scroll(transcript, 0);
        }
        if self.top.is_some_and(|top| top.block >= transcript.blocks.len()) {
            self.top = None;
        }
        let top = self.top.unwrap_or_else(|| self.last_page(transcript));
        self.shown.clear();
        let mut screen_rows = area.rows();
        for block in top.block..transcript.blocks.len() {
            if self.shown.len() == usize::from(area.height) {
                break;
            }
            let rows = self.rows(transcript, block);
            // The top block may have shrunk since the view came to it.
            let last_row = rows.len().saturating_sub(1);
            let skipped = if block == top.block { top.row.min(last_row) } else { 0 };
            for (number, row) in rows.iter().enumerate().skip(skipped) {
                let Some(screen_row) = screen_rows.next() else { break };
                let place = Place { block, row: number };
                row.paint(buffer, screen_row);
                self.mark(place, row, buffer, screen_row);
                self.shown.push(place);
            }
        }
        self.forget_far_blocks(transcript, top.block);
    }

    fn forget_far_blocks(&mut self, transcript: &mut Transcript, top_block: usize) {
        let height = usize::from(self.area.height);
        let near = top_block.saturating_sub(KEPT_BLOCKS)..top_block + height + KEPT_BLOCKS;
        for far in self.rendered.extract_if(.., |block| !near.contains(block)) {
            if let Some(block) = transcript.blocks.get_mut(far) {
                block.forget_rows();
            }
        }
    }

    /// Marks what is selected or found in a row that has been painted.
    fn mark(&self, place: Place, row: &Row, buffer: &mut Buffer, screen_row: Rect) {
        if let Some(selection) = &self.selection
            && let Some(columns) = selection.columns(place)
        {
            let start = columns.start.max(row.gutter.width());
            let end = columns.end.min(row.gutter.width() + row.line.width());
            mark_columns(buffer, screen_row, start..end);
        }
        if !self.needle.is_empty() {
            let text = row.line.text().to_lowercase();
            let column = |at: usize| row.gutter.width() + Line::of(PLAIN, &text[..at]).width();
            for (at, found) in text.match_indices(&self.needle) {
                mark_columns(buffer, screen_row, column(at)..column(at + found.len()));
            }
        }
    }

    /// The cell under the mouse, which counts as in the last row while it is below that.
    fn locate(&self, at: Position) -> Option<Point> {
        let row = usize::from(at.y.saturating_sub(self.area.y));
        let place = *self.shown.get(row).or(self.shown.last())?;
        Some(Point { place, column: usize::from(at.x.saturating_sub(self.area.x)) })
    }

    pub fn press(&mut self, at: Position) {
        self.selection = None;
        if at.y.checked_sub(self.area.y).is_some_and(|row| usize::from(row) < self.shown.len())
            && let Some(point) = self.locate(at)
        {
            self.selection = Some(Selection { anchor: point, head: point });
        }
    }

    /// Extends the selection, and scrolls at the edges of the view.
    pub fn drag(&mut self, transcript: &mut Transcript, at: Position) {
        let Some(point) = self.locate(at) else { return };
        let Some(selection) = &mut self.selection else { return };
        selection.head = point;
        let down = isize::from(at.y >= self.area.bottom());
        let up = isize::from(at.y == self.area.y);
        self.scroll(transcript, down - up);
    }

    /// A click folds or unfolds a block. A drag gives the text under it.
    pub fn release(&mut self, transcript: &mut Transcript) -> Option<String> {
        let selection = self.selection?;
        if selection.is_click() {
            transcript.blocks.get_mut(selection.anchor.place.block)?.toggle_fold();
            return None;
        }
        let mut copied = String::new();
        for block in selection.blocks() {
            for (number, row) in self.rows(transcript, block).iter().enumerate() {
                selection.copy_row(Place { block, row: number }, row, &mut copied);
            }
        }
        Some(copied)
    }

    /// Moves to the last row that has the needle. Returns whether there was one.
    pub fn find_last(&mut self, transcript: &mut Transcript) -> bool {
        let end = Place::start_of(transcript.blocks.len());
        self.find_from(transcript, end, Direction::Back)
    }

    /// Goes on from the last match. Returns whether there was another.
    pub fn find_next(&mut self, transcript: &mut Transcript, direction: Direction) -> bool {
        let end = Place::start_of(transcript.blocks.len());
        self.find_from(transcript, self.found.unwrap_or(end), direction)
    }

    fn find_from(
        &mut self,
        transcript: &mut Transcript,
        from: Place,
        direction: Direction,
    ) -> bool {
        let count = transcript.blocks.len();
        let blocks: Vec<usize> = match direction {
            Direction::Back => (0..count.min(from.block + 1)).rev().collect(),
            Direction::Forward => (from.block..count).collect(),
        };
        for block in blocks {
            let mut matches = self.unfold_matches(transcript, block).into_iter();
            let next = match direction {
                Direction::Back => matches.rfind(|place| *place < from),
                Direction::Forward => matches.find(|place| *place > from),
            };
            if let Some(place) = next {
                self.found = Some(place);
                self.top = Some(self.walk(transcript, place, -self.page() / 2));
                return true;
            }
        }
        false
    }

    /// The rows of a block that have the needle. A block that has it is unfolded first.
    fn unfold_matches(&mut self, transcript: &mut Transcript, block: usize) -> Vec<Place> {
        let mut places = Vec::new();
        if self.needle.is_empty() || !transcript.blocks[block].content().contains(&self.needle) {
            return places;
        }
        transcript.blocks[block].set_unfolded(true);
        for (number, row) in self.rows(transcript, block).iter().enumerate() {
            if row.line.text().to_lowercase().contains(&self.needle) {
                places.push(Place { block, row: number });
            }
        }
        // The match may be split over two rows.
        if places.is_empty() {
            places.push(Place::start_of(block));
        }
        places
    }
}

fn mark_columns(buffer: &mut Buffer, screen_row: Rect, columns: Range<usize>) {
    let width = usize::from(screen_row.width);
    let start = columns.start.min(width) as u16;
    let end = columns.end.min(width) as u16;
    let area = Rect { x: screen_row.x + start, width: end.saturating_sub(start), ..screen_row };
    buffer.set_style(area, MARKED);
}
