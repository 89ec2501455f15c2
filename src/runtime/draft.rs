//! The answer in flight: shown as it comes, and saved a few times a second.

use std::cell::RefCell;
use std::time::Duration;

use tokio::sync::Notify;

use crate::journal::Journal;
use crate::protocol::{Event, Failure, Notice, Reply};
use crate::provider::Delta;

const SAVE_EVERY: Duration = Duration::from_millis(300);

pub struct Draft<'a> {
    journal: &'a Journal,
    state: RefCell<State>,
    grown: Notify,
}

#[derive(Default)]
struct State {
    text: String,
    reasoning: String,
    /// How much of each is in the store.
    saved: (usize, usize),
}

impl<'a> Draft<'a> {
    pub fn new(journal: &'a Journal) -> Self {
        Self { journal, state: RefCell::default(), grown: Notify::new() }
    }

    pub fn add(&self, delta: Delta) {
        let mut state = self.state.borrow_mut();
        self.journal.desk.send(match delta {
            Delta::Text(text) => {
                state.text += text;
                Event::Text(text.to_owned())
            }
            Delta::Reasoning(text) => {
                state.reasoning += text;
                Event::Reasoning(text.to_owned())
            }
            Delta::Notice(message) => Event::Notice(Notice::new("parameter_dropped", message)),
            Delta::Retry(message, pause) => {
                *state = State::default();
                _ = self.journal.store.discard_draft(&self.journal.session());
                Event::Retry {
                    message: self.journal.store.secrets.hide(&message).into_owned(),
                    millis: pause.as_millis() as u64,
                }
            }
        });
        self.grown.notify_one();
    }

    /// Runs beside the stream, and returns only if saving fails.
    pub async fn keep_saving(&self) -> Failure {
        loop {
            self.grown.notified().await;
            tokio::time::sleep(SAVE_EVERY).await;
            let state = &mut *self.state.borrow_mut();
            if let Err(failure) = self.journal.store.add_to_draft(
                &self.journal.session(),
                &state.text[state.saved.0..],
                &state.reasoning[state.saved.1..],
            ) {
                return failure;
            }
            state.saved = (state.text.len(), state.reasoning.len());
        }
    }

    pub fn has_begun(&self) -> bool {
        let state = self.state.borrow();
        !state.text.is_empty() || !state.reasoning.is_empty()
    }

    /// What has come so far, as a reply that was cut short.
    pub fn take(&self) -> Option<Reply> {
        let State { text, reasoning, .. } = self.state.take();
        Reply::interrupted(text, reasoning)
    }
}
