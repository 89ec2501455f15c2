//! The answer in flight: shown as it comes, and saved a few times a second.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tokio::sync::Notify;

use super::conversation::Agent;
use crate::protocol::{Entry, Event, Failure, Notice, Reply, Result};
use crate::provider::Delta;

const SAVE_EVERY: Duration = Duration::from_millis(300);

/// What has been streamed of a reply that is not in the log yet.
pub struct Draft<'a> {
    agent: &'a Agent,
    whole: RefCell<Piece>,
    unsaved: RefCell<Piece>,
    /// The store may hold pieces from before a retry.
    has_stale_pieces: Cell<bool>,
    /// The request is being sent again. What came before stays until something new comes.
    awaits_retry: Cell<bool>,
    /// The most that an earlier attempt streamed.
    longest_attempt: RefCell<Piece>,
    changed: Notify,
}

#[derive(Default)]
struct Piece {
    text: String,
    reasoning: String,
}

impl Piece {
    fn is_empty(&self) -> bool {
        self.text.is_empty() && self.reasoning.is_empty()
    }

    /// Any text counts for more than any reasoning.
    fn is_longer_than(&self, other: &Self) -> bool {
        (self.text.len(), self.reasoning.len()) > (other.text.len(), other.reasoning.len())
    }
}

impl<'a> Draft<'a> {
    pub fn new(agent: &'a Agent) -> Self {
        Self {
            agent,
            whole: RefCell::default(),
            unsaved: RefCell::default(),
            has_stale_pieces: Cell::new(false),
            awaits_retry: Cell::new(false),
            longest_attempt: RefCell::default(),
            changed: Notify::new(),
        }
    }

    pub fn add(&self, delta: Delta) {
        if matches!(delta, Delta::Text(_) | Delta::Reasoning(_)) && self.awaits_retry.take() {
            self.start_over();
        }
        let event = match delta {
            Delta::Text(text) => {
                self.whole.borrow_mut().text += text;
                self.unsaved.borrow_mut().text += text;
                Event::Text(text.to_owned())
            }
            Delta::Reasoning(text) => {
                self.whole.borrow_mut().reasoning += text;
                self.unsaved.borrow_mut().reasoning += text;
                Event::Reasoning(text.to_owned())
            }
            Delta::Notice(message) => Event::Notice(Notice::new("parameter_dropped", message)),
            Delta::Retry(message, pause) => {
                self.awaits_retry.set(true);
                Event::Retry { message, millis: pause.as_millis() as u64 }
            }
        };
        self.agent.services.ui.send(event);
        self.changed.notify_one();
    }

    fn start_over(&self) {
        let attempt = self.whole.take();
        if attempt.is_longer_than(&self.longest_attempt.borrow()) {
            self.longest_attempt.replace(attempt);
        }
        self.unsaved.take();
        self.has_stale_pieces.set(true);
    }

    /// For when every attempt has failed: goes back to the one that came furthest.
    pub fn fall_back(&self) {
        self.start_over();
        self.whole.swap(&self.longest_attempt);
    }

    /// Drops all that was streamed, for this reason. A mended request will follow.
    pub fn withdraw(&self, reason: String) {
        if self.take().is_some() {
            self.has_stale_pieces.set(true);
            self.agent.services.ui.send(Event::Retry { message: reason, millis: 0 });
        }
    }

    /// Runs beside the stream, and returns only if saving fails.
    pub async fn keep_saving(&self) -> Failure {
        loop {
            self.changed.notified().await;
            tokio::time::sleep(SAVE_EVERY).await;
            if let Err(failure) = self.save().await {
                return failure;
            }
        }
    }

    async fn save(&self) -> Result<()> {
        let piece = self.unsaved.take();
        let starts_over = self.has_stale_pieces.take();
        let saving = self.agent.journal.write(move |log| {
            if starts_over {
                log.store.discard_draft(&log.session())?;
            }
            if !piece.is_empty() {
                log.store.add_to_draft(&log.session(), &piece.text, &piece.reasoning)?;
            }
            Ok(())
        });
        saving.await
    }

    /// What has come so far, as a reply that was cut short. The draft starts over.
    pub fn take(&self) -> Option<Reply> {
        self.unsaved.take();
        let Piece { text, reasoning } = self.whole.take();
        Reply::interrupted(text, reasoning)
    }

    /// For a reply that will never be whole: logs what came of it, as this model's.
    pub async fn log_as_cut_short(&self, model: String) -> Result<()> {
        let journal = &self.agent.journal;
        if let Some(partial) = self.take() {
            journal.append(Entry::Assistant(Reply { model, ..partial })).await?;
        } else if self.has_stale_pieces.get() {
            journal.write(|log| log.store.discard_draft(&log.session())).await?;
        }
        Ok(())
    }
}
