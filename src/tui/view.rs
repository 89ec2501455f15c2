//! The layout of the screen, from the status line at the bottom up to the transcript.

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};

use super::app::{App, TICK, Work};
use super::render::{ACCENT, BAD, BOLD, DIM, Line, PLAIN};
use super::screen::Frame;
use crate::protocol::{Status, Word};
use crate::text::{self, t};

const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];
const KEYS: [(&str, &str); 16] = [
    ("Enter", "send"),
    ("Ctrl+J, Shift+Enter", "newline"),
    ("Tab", "queue"),
    ("Esc", "stop"),
    ("Esc Esc", "rewind"),
    ("Shift+Tab", "mode"),
    ("/  @  !", "prefixes"),
    ("↑ ↓  Ctrl+R", "history"),
    ("Ctrl+G", "editor"),
    ("Ctrl+_", "undo"),
    ("Ctrl+O", "unfold"),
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
        for line in lines.into_iter().rev().take(usize::from(self.free.height)) {
            self.free.height -= 1;
            line.clipped(usize::from(self.free.width))
                .paint(self.buffer, Rect { y: self.free.bottom(), height: 1, ..self.free });
        }
        self.free.bottom()
    }
}

pub fn draw(app: &mut App, buffer: &mut Buffer, now: Instant) -> Frame {
    let screen = buffer.area;
    let mut stack =
        Stack { free: screen.inner(Margin::new(u16::from(screen.width > 20), 0)), buffer };
    if screen.height > 4 {
        stack.put(vec![status_line(app, usize::from(stack.free.width))]);
    }
    let mut cursor = composer(app, &mut stack);
    let most = if app.dialog.is_some() { usize::from(stack.free.height / 8) } else { 5 };
    let waiting = app.status.waiting.iter().take(most);
    let waiting = waiting.map(|prompt| Line::of(DIM, &format!("↳ {prompt}"))).collect();
    if let Some(dialog) = &mut app.dialog {
        stack.put(waiting);
        let (area, caret) = dialog.paint(stack.buffer, stack.free, now);
        stack.free.height -= area.height;
        cursor = caret.unwrap_or(cursor);
    } else {
        stack.put(if app.shows_keys { key_list() } else { app.popup.lines() });
        stack.put(waiting);
        if stack.free.height > 2 {
            stack.put(vec![app.work.as_ref().map(|work| activity(work, now)).unwrap_or_default()]);
        }
    }
    if app.transcript.is_empty() && app.dialog.is_none() {
        Line::of(BOLD, "elpis")
            .and(DIM, &format!("  {}", t!("welcome.line")))
            .paint(stack.buffer, stack.free);
    }
    app.viewport.paint(&mut app.transcript, stack.buffer, stack.free);
    let cursor = Position::new(
        cursor.x.min(screen.width.saturating_sub(1)),
        cursor.y.min(screen.height.saturating_sub(1)),
    );
    Frame { cursor, scrolling_rows: stack.free.height }
}

/// Returns the caret.
fn composer(app: &mut App, stack: &mut Stack) -> Position {
    let (x, width) = (stack.free.x, usize::from(stack.free.width));
    let searching = app.search.as_ref().map(|search| {
        let label = Line::of(
            ACCENT,
            &if search.in_history { t!("search.history") } else { t!("search.transcript") },
        )
        .and(PLAIN, " ");
        let column = label.clone().and(PLAIN, search.query.before_caret()).width();
        let line = label.and(PLAIN, search.query.text()).and(
            BAD,
            &if search.failed { format!("  {}", t!("search.nothing")) } else { String::new() },
        );
        Position::new(x + column.min(width) as u16, stack.put(vec![line]))
    });
    let hint = match &app.work {
        _ if !app.composer.text().is_empty() || app.dialog.is_some() || searching.is_some() => {
            String::new()
        }
        Some(_) if !app.status.waiting.is_empty() => t!("composer.waiting"),
        Some(_) => t!("composer.busy"),
        None if app.status.multi_mode => t!("composer.multi"),
        None => t!("composer.idle"),
    };
    let most = usize::from(stack.free.height / if app.dialog.is_some() { 8 } else { 3 }).max(1);
    let (rows, (row, column)) = app.composer.layout(width.saturating_sub(3));
    let first = (row + 1).saturating_sub(most);
    let line = |(at, text): (usize, &&str)| {
        Line::of(ACCENT.patch(BOLD), if at == 0 { "› " } else { "  " })
            .and(PLAIN, text)
            .and(DIM, &hint)
    };
    let top = stack.put(rows.iter().enumerate().skip(first).take(most).map(line).collect());
    searching.unwrap_or(Position::new(x + 2 + column.min(width) as u16, top + (row - first) as u16))
}

fn activity(work: &Work, now: Instant) -> Line {
    let elapsed = now.saturating_duration_since(work.since);
    let doing = match &work.retry {
        Some((message, at)) if *at > now => {
            t!("activity.retry", seconds = (*at - now).as_secs() + 1, message = message)
        }
        _ if let Some(line) = &work.activity => line.clone(),
        _ if work.running_calls > 0 => t!("activity.running"),
        _ if work.streamed > 0 => t!("activity.writing"),
        _ => t!("activity.waiting"),
    };
    let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
    Line::of(ACCENT, spinner)
        .and(DIM, &format!(" {doing} · {}", t!("time.seconds", seconds = elapsed.as_secs())))
}

fn status_line(app: &App, width: usize) -> Line {
    if let Some(message) =
        app.flash.clone().or_else(|| (!app.viewport.is_following()).then(|| t!("status.scrolled")))
    {
        return Line::of(ACCENT, &message);
    }
    let mut parts =
        status_parts(&app.status, app.work.as_ref().map_or(0, |work| work.streamed / 4));
    let line = |parts: &[(u8, String)]| {
        Line::of(DIM, &parts.iter().map(|(_, part)| part.as_str()).collect::<Vec<_>>().join(" · "))
    };
    while line(&parts).width() > width
        && let Some(least) = (0..parts.len()).min_by_key(|at| parts[*at].0)
    {
        parts.remove(least);
    }
    line(&parts)
}

/// Each with its rank: on a narrow screen the lowest go first.
fn status_parts(status: &Status, streamed: u64) -> Vec<(u8, String)> {
    if status.id.is_empty() {
        return Vec::new();
    }
    let parts = [
        (2, status.name.clone()),
        (8, status.mode.word().to_owned()),
        (6, status.approve.word().to_owned()),
        (7, status.sandbox.clone()),
        (3, status.model.clone()),
        (5, format!("{}/{}", text::count(status.tokens + streamed), text::count(status.window))),
        (
            1,
            status
                .cached_percent
                .map(|percent| t!("status.cached", percent = percent))
                .unwrap_or_default(),
        ),
    ];
    parts.into_iter().filter(|(_, part)| !part.is_empty()).collect()
}

fn key_list() -> Vec<Line> {
    KEYS.iter()
        .map(|(keys, name)| {
            Line::of(ACCENT, &format!("{keys:<21}")).and(PLAIN, &t!(&format!("key.{name}")))
        })
        .collect()
}
