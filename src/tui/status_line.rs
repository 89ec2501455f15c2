//! The two lines that say how things stand: the session's status, and what its turn is doing.

use std::time::Instant;

use super::app::{App, TICK, Work};
use super::render::{ACCENT, DIM, Line};
use crate::protocol::{Status, Word};
use crate::text::{self, t};

const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];

/// A piece of the status line.
struct Part {
    /// On a narrow screen the lowest go first.
    rank: u8,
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
    while joined(&parts).width() > width
        && let Some(lowest) = (0..parts.len()).min_by_key(|at| parts[*at].rank)
    {
        parts.remove(lowest);
    }
    joined(&parts)
}

fn joined(parts: &[Part]) -> Line {
    let texts: Vec<&str> = parts.iter().map(|part| part.text.as_str()).collect();
    Line::of(DIM, &texts.join(" · "))
}

fn status_parts(status: &Status, streamed_tokens: u64) -> Vec<Part> {
    if status.id.is_empty() {
        return Vec::new();
    }
    let used = text::count(status.tokens + streamed_tokens);
    let mut parts = vec![
        Part { rank: 2, text: status.name.clone() },
        Part { rank: 8, text: status.mode.word().to_owned() },
        Part { rank: 6, text: status.approve.word().to_owned() },
        Part { rank: 7, text: status.sandbox.clone() },
        Part { rank: 3, text: status.model.clone() },
        Part { rank: 5, text: format!("{used}/{}", text::count(status.window)) },
        Part { rank: 4, text: status.cost.clone() },
    ];
    if let Some(percent) = status.cached_percent {
        parts.push(Part { rank: 1, text: t!("status.cached", percent = percent) });
    }
    parts.retain(|part| !part.text.is_empty());
    parts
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
