//! The first screen, which says where the user is until the first prompt.

use super::render::{ACCENT, BOLD, DIM, Line, PLAIN};
use crate::protocol::Status;
use crate::text::{self, t};

pub fn lines(status: &Status) -> Vec<Line> {
    let version = format!(" {}", env!("CARGO_PKG_VERSION"));
    let mut lines = vec![Line::default(), Line::of(ACCENT.patch(BOLD), "elpis").and(DIM, &version)];
    if status.id.is_empty() {
        return lines;
    }
    let mut folder = status.folder.clone();
    if !status.branch.is_empty() {
        folder += &format!(" ({})", status.branch);
    }
    let window = text::count(status.window);
    let facts = [
        (t!("welcome.folder"), folder),
        (t!("welcome.model"), t!("welcome.window", model = status.model, window = window)),
        (t!("welcome.safety"), format!("{} · {}", status.asks, status.sandbox)),
    ];
    let widest = facts.iter().map(|(label, _)| Line::of(DIM, label).width()).max().unwrap_or(0);
    lines.push(Line::default());
    for (label, fact) in facts {
        let label = Line::of(DIM, &label);
        let padding = " ".repeat(widest - label.width() + 2);
        lines.push(label.and(PLAIN, &padding).and(PLAIN, &fact));
    }
    lines.push(Line::default());
    lines.push(Line::of(PLAIN, &t!("welcome.line")));
    lines.push(Line::of(DIM, &t!("welcome.keys")));
    lines.push(Line::default());
    lines
}
