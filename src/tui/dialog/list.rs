//! The rows of a dialog: which pass the filter, which is highlighted, and how they look.

use crate::protocol::{Question, Row as Item};
use crate::tui::render::{ACCENT, BOLD, DIM, Line, PLAIN, Row};

const MOST_ROWS: usize = 20;
const PREVIEW_ROWS: usize = 8;

/// A view of a question's rows, which are called items here. The question keeps them.
pub struct List {
    filter: String,
    /// The indices of the items that pass the filter.
    listed: Vec<usize>,
    /// The position in `listed` of the highlighted item.
    current: usize,
    /// How many items there was room for in the last frame.
    height: usize,
}

impl List {
    pub fn new(question: &Question) -> Self {
        let listed = (0..question.rows.len()).collect();
        Self { filter: String::new(), listed, current: question.current, height: 0 }
    }

    pub fn filter(&self) -> &str {
        &self.filter
    }

    /// The index of the highlighted item, if any passes the filter.
    pub fn highlighted(&self) -> Option<usize> {
        self.listed.get(self.current).copied()
    }

    /// Which of how many is highlighted, if some are out of view.
    pub fn place(&self) -> Option<String> {
        let count = self.listed.len();
        if count > self.height { Some(format!("{}/{count}", self.current + 1)) } else { None }
    }

    pub fn advance(&mut self, by: isize) {
        let last = self.listed.len().saturating_sub(1);
        self.current = self.current.saturating_add_signed(by).min(last);
    }

    pub fn extend_filter(&mut self, items: &[Item], text: &str) {
        self.filter += text;
        self.apply_filter(items);
    }

    pub fn shorten_filter(&mut self, items: &[Item]) {
        self.filter.pop();
        self.apply_filter(items);
    }

    /// An item passes if it has every word of the filter.
    fn apply_filter(&mut self, items: &[Item]) {
        let words: Vec<String> = self.filter.split_whitespace().map(str::to_lowercase).collect();
        self.current = 0;
        self.listed.clear();
        for (index, item) in items.iter().enumerate() {
            let text = format!("{} {} {}", item.label, item.hint, item.preview).to_lowercase();
            if words.iter().all(|word| text.contains(word)) {
                self.listed.push(index);
            }
        }
    }

    /// The items and a preview. The height is steady, so the box does not jump as the user types.
    pub fn render(&mut self, items: &[Item], room: usize, width: usize) -> Vec<Row> {
        let has_previews = items.iter().any(|item| !item.preview.is_empty());
        let preview_height = if has_previews { PREVIEW_ROWS.min(room / 3) } else { 0 };
        let height = items.len().min(room - preview_height).min(MOST_ROWS);
        self.height = height;
        let mut rows = self.render_items(items, height, width);
        // A blank row stands before the preview.
        rows.resize(height + 1, Row::default());
        if let Some(index) = self.highlighted() {
            for line in items[index].preview.lines().take(preview_height) {
                rows.push(Line::of(DIM, line).clipped(width).into());
            }
        }
        rows.resize(height + preview_height, Row::default());
        rows
    }

    fn render_items(&self, items: &[Item], height: usize, width: usize) -> Vec<Row> {
        let first = (self.current + 1).saturating_sub(height);
        let shown: Vec<&Item> =
            self.listed.iter().skip(first).take(height).map(|index| &items[*index]).collect();
        let widest = shown.iter().map(|item| Line::of(PLAIN, &item.label).width()).max();
        let label_width = widest.unwrap_or(0).min(width * 2 / 3);
        let mut rows = Vec::new();
        for (offset, item) in shown.into_iter().enumerate() {
            let is_current = first + offset == self.current;
            rows.push(item_line(item, is_current, label_width).clipped(width).into());
        }
        rows
    }
}

fn item_line(item: &Item, is_current: bool, label_width: usize) -> Line {
    let pointer = if is_current { "› " } else { "  " };
    let tick = match item.ticked {
        Some(true) => "[x] ",
        Some(false) => "[ ] ",
        None => "",
    };
    let label = Line::of(if is_current { BOLD } else { PLAIN }, &item.label);
    let padding = " ".repeat(label_width.saturating_sub(label.width()) + 2);
    Line::of(ACCENT, pointer).and(PLAIN, tick).join(&label).and(DIM, &padding).and(DIM, &item.hint)
}
