//! The layout of the screen, from the status line at the bottom up to the transcript.

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};

use super::app::{App, Search, SearchScope};
use super::render::{ACCENT, BAD, BOLD, DIM, Line, PLAIN};
use super::screen::Frame;
use super::{status_line, welcome};
use crate::text::t;

/// The most prompts that are listed as waiting.
const MOST_WAITING: usize = 5;
/// A lower screen has no rows to spare for the composer's frame.
const FRAMED_HEIGHT: usize = 12;
/// With this many rows for the transcript, one can be spared above the line of activity.
const ROOMY_HEIGHT: usize = 24;
/// The keys that `?` lists, each with the name of its message.
const KEYS: [(&str, &str); 18] = [
    ("Enter", "send"),
    ("Ctrl+J, Shift+Enter", "newline"),
    ("Tab", "queue"),
    ("Esc", "stop"),
    ("Esc Esc", "rewind"),
    ("Shift+Tab", "mode"),
    ("/  @  !", "prefixes"),
    ("↑ ↓  Ctrl+R", "history"),
    ("Ctrl+G", "editor"),
    ("Ctrl+V", "picture"),
    ("Ctrl+_", "undo"),
    ("Ctrl+O", "unfold"),
    ("Alt+↑ Alt+↓", "open_step"),
    ("PgUp PgDn", "scroll"),
    ("Ctrl+S", "search"),
    ("Ctrl+A E W U K Y", "readline"),
    ("Ctrl+Z", "suspend"),
    ("Ctrl+D", "quit"),
];

/// Hands out rows from the bottom of an area.
struct Stack<'a> {
    buffer: &'a mut Buffer,
    free: Rect,
}

impl Stack<'_> {
    /// Returns the row of the first line that fitted.
    fn put(&mut self, lines: Vec<Line>) -> u16 {
        for line in lines.into_iter().rev().take(self.height()) {
            self.free.height -= 1;
            let row = Rect { y: self.free.bottom(), height: 1, ..self.free };
            line.clipped(self.width()).paint(self.buffer, row);
        }
        self.free.bottom()
    }

    fn put_gap(&mut self) {
        self.put(vec![Line::default()]);
    }

    /// Hands out rows from the top instead.
    fn put_on_top(&mut self, lines: Vec<Line>) {
        for line in lines.into_iter().take(self.height()) {
            line.clipped(self.width()).paint(self.buffer, self.free);
            self.free.y += 1;
            self.free.height -= 1;
        }
    }

    fn width(&self) -> usize {
        usize::from(self.free.width)
    }

    fn height(&self) -> usize {
        usize::from(self.free.height)
    }
}

pub fn draw(app: &mut App, buffer: &mut Buffer, now: Instant) -> Frame {
    let screen = buffer.area;
    let side_margin = if screen.width > 20 { 1 } else { 0 };
    let mut stack = Stack { buffer, free: screen.inner(Margin::new(side_margin, 0)) };
    if screen.height > 4 {
        stack.put(vec![status_line::status(app, stack.width())]);
    }
    let search_caret = app.search.as_ref().map(|search| draw_search(search, &mut stack));
    let composer_caret = draw_composer(app, &mut stack);
    let mut cursor = search_caret.unwrap_or(composer_caret);
    if let Some(dialog) = &mut app.dialog {
        stack.put(waiting_lines(&app.status.waiting, stack.height() / 8));
        let painted = dialog.paint(stack.buffer, stack.free, now);
        stack.free.height -= painted.height;
        cursor = painted.caret.unwrap_or(cursor);
        stack.put_gap();
    } else {
        draw_without_dialog(app, &mut stack, now);
    }
    app.viewport.paint(&mut app.transcript, stack.buffer, stack.free);
    cursor.x = cursor.x.min(screen.width.saturating_sub(1));
    cursor.y = cursor.y.min(screen.height.saturating_sub(1));
    Frame { cursor, scrolling_rows: stack.free.bottom() }
}

/// Draws what stands above the composer while no dialog does.
fn draw_without_dialog(app: &App, stack: &mut Stack, now: Instant) {
    stack.put(if app.shows_keys { key_list() } else { app.popup.lines() });
    stack.put(waiting_lines(&app.status.waiting, MOST_WAITING));
    if stack.height() > 2 {
        let activity = app.work.as_ref().map(|work| status_line::activity(work, now));
        stack.put(vec![activity.unwrap_or_default()]);
        // It is there between turns too, so that nothing jumps when one starts or ends.
        if stack.height() >= ROOMY_HEIGHT {
            stack.put_gap();
        }
    }
    if app.transcript.is_before_work() {
        let welcome = welcome::lines(&app.status);
        if welcome.len() + 2 < stack.height() {
            stack.put_on_top(welcome);
        }
    }
}

/// Returns the caret.
fn draw_search(search: &Search, stack: &mut Stack) -> Position {
    let title = match search.scope {
        SearchScope::History => t!("search.history"),
        SearchScope::Transcript => t!("search.transcript"),
    };
    let label = Line::of(ACCENT, &title).and(PLAIN, " ");
    let column = label.clone().and(PLAIN, search.query.before_caret()).width();
    let mut line = label.and(PLAIN, search.query.text());
    if search.failed {
        line.push(BAD, &format!("  {}", t!("search.nothing")));
    }
    let y = stack.put(vec![line]);
    Position::new(stack.free.x + column.min(stack.width()) as u16, y)
}

/// Returns the caret. A long draft shows only some rows, the caret's among them.
fn draw_composer(app: &mut App, stack: &mut Stack) -> Position {
    let hint = composer_hint(app);
    let share = if app.dialog.is_some() { 8 } else { 3 };
    let most_rows = (stack.height() / share).max(1);
    // A dialog has the only frame, and needs the rows.
    let is_framed = app.dialog.is_none() && stack.height() >= FRAMED_HEIGHT && stack.width() > 10;
    let inset = if is_framed { 2 } else { 0 };
    let room = stack.width() - 2 * inset;
    let layout = app.composer.layout(room.saturating_sub(3));
    let first = (layout.caret_row + 1).saturating_sub(most_rows);
    let mut lines = Vec::new();
    for (number, text) in layout.rows().enumerate().skip(first).take(most_rows) {
        let mark = if number == 0 { "› " } else { "  " };
        lines.push(Line::of(ACCENT.patch(BOLD), mark).and(PLAIN, text).and(DIM, &hint));
    }
    let top = if is_framed { stack.put(framed(lines, room)) + 1 } else { stack.put(lines) };
    let x = stack.free.x + (inset + 2 + layout.caret_column.min(room)) as u16;
    Position::new(x, top + (layout.caret_row - first) as u16)
}

/// `room` is the width inside the frame and its padding.
fn framed(lines: Vec<Line>, room: usize) -> Vec<Line> {
    let edge = "─".repeat(room + 2);
    let mut rows = vec![Line::of(DIM, &format!("╭{edge}╮"))];
    for line in lines {
        let line = line.clipped(room);
        let padding = " ".repeat(room.saturating_sub(line.width()));
        rows.push(Line::of(DIM, "│ ").join(&line).and(PLAIN, &padding).and(DIM, " │"));
    }
    rows.push(Line::of(DIM, &format!("╰{edge}╯")));
    rows
}

/// What an empty composer says while it has the keys.
fn composer_hint(app: &App) -> String {
    if !app.composer.is_empty() || app.dialog.is_some() || app.search.is_some() {
        return String::new();
    }
    match &app.work {
        Some(_) if !app.status.waiting.is_empty() => t!("composer.waiting"),
        Some(_) => t!("composer.busy"),
        None if app.status.multi_mode => t!("composer.multi"),
        None => t!("composer.idle"),
    }
}

fn waiting_lines(prompts: &[String], most: usize) -> Vec<Line> {
    prompts.iter().take(most).map(|prompt| Line::of(DIM, &format!("↳ {prompt}"))).collect()
}

fn key_list() -> Vec<Line> {
    let mut lines = Vec::new();
    for (keys, name) in KEYS {
        let meaning = t!(&format!("key.{name}"));
        lines.push(Line::of(ACCENT, &format!("{keys:<21}")).and(PLAIN, &meaning));
    }
    lines
}
