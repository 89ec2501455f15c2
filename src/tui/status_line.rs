//! The lines that say how things stand: the session's status, what its turn is doing, and the
//! terminal's title.

use std::time::Instant;

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::app::{App, TICK, Work};
use super::render::{ACCENT, DIM, Line, PLAIN};
use crate::protocol::{Approve, Mode, Status};
use crate::text::{self, t};

const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];
const JOINT: &str = " · ";
const LONGEST_NAME: usize = 32;

/// A piece of the status line.
struct Part {
    /// On a narrow screen the lowest go first.
    rank: u8,
    style: Style,
    text: String,
}

pub fn status(app: &App, width: usize) -> Line {
    if let Some(message) = &app.flash {
        return Line::of(ACCENT, message);
    }
    if !app.viewport.is_following() {
        return Line::of(ACCENT, &t!("status.scrolled"));
    }
    let streamed_tokens = app.work.as_ref().map_or(0, Work::streamed_tokens);
    let mut parts = status_parts(&app.status, streamed_tokens);
    while parts.len() > 1
        && width_of(&parts) > width
        && let Some(lowest) = (0..parts.len()).min_by_key(|at| parts[*at].rank)
    {
        parts.remove(lowest);
    }
    joined(&parts)
}

fn width_of(parts: &[Part]) -> usize {
    let with_joints: usize = parts.iter().map(|part| part.text.width() + JOINT.width()).sum();
    with_joints - JOINT.width()
}

fn joined(parts: &[Part]) -> Line {
    let mut line = Line::default();
    for part in parts {
        if !line.is_empty() {
            line.push(DIM, JOINT);
        }
        line.push(part.style, &part.text);
    }
    line
}

fn status_parts(status: &Status, streamed_tokens: u64) -> Vec<Part> {
    if status.id.is_empty() {
        return Vec::new();
    }
    let quiet = |rank: u8, text: &str| Part { rank, style: DIM, text: text.to_owned() };
    let mut asks = quiet(10, &status.asks);
    if status.mode != Mode::Auto || status.approve != Approve::Ask {
        asks.style = ACCENT;
    }
    let mut sandbox = quiet(2, &status.sandbox);
    if !status.is_confined {
        sandbox = Part { rank: 9, style: PLAIN, ..sandbox };
    }
    let mut parts = vec![
        quiet(5, &text::clip(&status.place(), LONGEST_NAME)),
        quiet(3, &text::clip(&status.name, LONGEST_NAME)),
        asks,
        sandbox,
        Part { rank: 8, style: ACCENT, text: status.running.clone() },
        quiet(4, &text::clip(&status.model, LONGEST_NAME)),
        quiet(7, &status.fullness(streamed_tokens)),
        quiet(6, &status.cost),
    ];
    if let Some(percent) = status.cached_percent {
        parts.push(quiet(1, &t!("status.cached", percent = percent)));
    }
    parts.retain(|part| !part.text.is_empty());
    parts
}

/// The state comes first, since a tab shows only the start of a title.
pub fn title(app: &App) -> String {
    let mut parts = Vec::new();
    match (&app.dialog, &app.work) {
        (Some(dialog), _) if !dialog.question.expected => parts.push(t!("title.waiting")),
        (None, Some(_)) => parts.push(t!("title.working")),
        _ => {}
    }
    let status = &app.status;
    parts.push(if status.name.is_empty() { status.place() } else { status.name.clone() });
    parts.push("elpis".to_owned());
    parts.retain(|part| !part.is_empty());
    parts.join(JOINT)
}

pub fn activity(work: &Work, now: Instant) -> Line {
    let elapsed = now.saturating_duration_since(work.since);
    let ticks = (elapsed.as_millis() / TICK.as_millis()) as usize;
    let seconds = t!("time.seconds", seconds = elapsed.as_secs());
    let spinner = Line::of(ACCENT, SPINNER[ticks % SPINNER.len()]);
    spinner.and(DIM, &format!(" {} · {seconds}", doing(work, now)))
}

fn doing(work: &Work, now: Instant) -> String {
    if let Some(retry) = &work.retry
        && retry.at > now
    {
        t!("activity.retry", seconds = (retry.at - now).as_secs() + 1, message = retry.message)
    } else if let Some(line) = &work.activity {
        line.clone()
    } else if work.running_calls > 0 {
        t!("activity.running")
    } else if work.quarter_tokens > 0 {
        t!("activity.writing")
    } else {
        t!("activity.waiting")
    }
}
