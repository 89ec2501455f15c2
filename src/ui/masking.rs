//! Hiding API keys in events. This is one of the three exits: the others are the store and the
//! requests that do not come from the log.
//!
//! Each event is masked by itself, so a key that a stream splits in two is hidden only once its
//! reply is logged. Text that the user is given to edit stays as it is, since it comes back.

use std::borrow::Cow;

use crate::config::Secrets;
use crate::protocol::{Event, Outcome};

pub fn hide_keys(event: &mut Event, secrets: &Secrets) {
    for text in shown_texts(event) {
        if let Cow::Owned(hidden) = secrets.hide(text) {
            *text = hidden;
        }
    }
}

/// The texts of an event that could quote a key.
fn shown_texts(event: &mut Event) -> Vec<&mut String> {
    match event {
        Event::Text(text)
        | Event::Reasoning(text)
        | Event::Activity(text)
        | Event::Retry { message: text, .. }
        | Event::Progress { tail: text, .. } => vec![text],
        Event::Child { work, .. } => vec![&mut work.outline],
        Event::Notice(notice) => vec![&mut notice.message],
        Event::Error(failure)
        | Event::Finished(Outcome::Failed(failure))
        | Event::Closed(Some(failure)) => vec![&mut failure.message],
        Event::Ask(question) => question.shown_texts(),
        Event::Status(status) => status.waiting.iter_mut().collect(),
        // These come from the store, which has hidden the keys already.
        Event::History(_) | Event::Older(_) | Event::Logged(_) => Vec::new(),
        // The user's own input goes back to the composer as it was typed.
        Event::Returned(_) => Vec::new(),
        Event::Commands(_)
        | Event::Completions { .. }
        | Event::Started
        | Event::Answered(_)
        | Event::Finished(Outcome::Finished | Outcome::Capped | Outcome::Interrupted)
        | Event::Closed(None) => Vec::new(),
    }
}
