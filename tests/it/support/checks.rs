//! Waiting for a condition, and assertions that show the text which failed them.

use std::time::{Duration, Instant};

/// Generous, because it is only ever reached by a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Whether the condition comes to hold before patience runs out.
pub fn eventually(mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if done() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    false
}

#[track_caller]
pub fn has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", shortened(text.as_ref()));
}

/// The text holds every one of the parts.
#[track_caller]
pub fn has_all(text: impl AsRef<str>, parts: &[&str]) {
    for part in parts {
        has(&text, part);
    }
}

/// Each text holds the part at the same position.
#[track_caller]
pub fn has_each(texts: &[String], parts: &[&str]) {
    assert_eq!(texts.len(), parts.len(), "{texts:?}");
    for (text, part) in texts.iter().zip(parts) {
        has(text, part);
    }
}

#[track_caller]
pub fn lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", shortened(text.as_ref()));
}

/// The end of a text, which is where a request or a screen has its news.
fn shortened(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(3000))..]
}
