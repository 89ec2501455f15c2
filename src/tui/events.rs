//! What the session's events do to the UI's state.

use std::time::{Duration, Instant};

use super::app::{App, Effect, Loading, Retry, Work};
use super::dialog::Dialog;
use super::transcript::{Transcript, Viewport};
use crate::protocol::{Entry, Event, Outcome, Page, Question};
use crate::text::{self, i18n, t};

/// The user may have looked away by now, and is told when they are needed.
const LONG_WAIT: Duration = Duration::from_secs(15);
/// Nobody answers a dialog faster than this, so a key before it was meant for something else.
const REACTION_TIME: Duration = Duration::from_millis(200);

impl App {
    pub fn event(&mut self, event: Event, now: Instant) {
        match event {
            Event::History(page) => self.start_over(page),
            Event::Older(page) => self.add_older(page),
            Event::Status(status) => {
                if status.language != self.status.language {
                    i18n::set_language(&status.language);
                }
                self.status = status;
            }
            Event::Commands(commands) => self.commands = commands,
            Event::Completions { query, paths } => self.popup.offer_files(&query, paths),
            Event::Started => self.work = Some(Work::new(now)),
            Event::Text(delta) => {
                self.count_streamed(&delta);
                self.transcript.stream_text(&delta);
            }
            Event::Reasoning(delta) => {
                self.count_streamed(&delta);
                self.transcript.stream_reasoning(&delta);
            }
            Event::Retry { message, millis } => {
                self.await_retry(Retry { message, at: now + Duration::from_millis(millis) });
            }
            Event::Logged(record) => self.add_entry(record.entry),
            Event::Progress { call, tail } => self.transcript.progress(&call, tail),
            Event::Child { call, work, .. } => self.transcript.child_progress(&call, work),
            Event::Activity(line) => {
                if let Some(work) = &mut self.work {
                    work.activity = if line.is_empty() { None } else { Some(line) };
                }
            }
            Event::Ask(question) => self.open_dialog(question, now),
            Event::Answered(id) => _ = self.dialog.take_if(|dialog| dialog.question.id == id),
            Event::Notice(notice) if !notice.is_warning() => {
                self.transcript.aside(notice.message);
            }
            Event::Notice(notice) => self.transcript.notice(notice.message),
            Event::Error(failure) => self.transcript.error(failure.message),
            Event::Returned(text) => {
                let joint = if self.composer.is_empty() { "" } else { "\n" };
                self.set_draft(&format!("{}{joint}{text}", self.composer.expanded()));
            }
            Event::Finished(outcome) => {
                self.work = None;
                if outcome == Outcome::Interrupted {
                    self.flash = Some(t!("turn.interrupted"));
                }
                self.alert_if_away(t!("turn.ended"), now);
            }
            Event::Closed(failure) => self.effects.push(Effect::Quit(failure)),
        }
    }

    fn start_over(&mut self, page: Page) {
        let new = Transcript::from_page(page, self.transcript.is_unfolded());
        let old = std::mem::replace(&mut self.transcript, new);
        // What was said while the first session opened has had no time to be read.
        if self.status.id.is_empty() {
            self.transcript.keep_notices_of(old);
        }
        self.viewport = Viewport::default();
        self.loading = None;
    }

    fn add_older(&mut self, page: Page) {
        let added_blocks = self.transcript.prepend(page);
        self.viewport.shift(added_blocks);
        if self.search.as_ref().is_some_and(|search| search.failed) {
            self.find_latest();
        }
        if self.loading.take() == Some(Loading::Everything) {
            self.load_older(Loading::Everything);
        }
    }

    /// A delta is often less than a token, so ASCII is counted by the byte.
    fn count_streamed(&mut self, delta: &str) {
        let Some(work) = &mut self.work else { return };
        work.quarter_tokens +=
            if delta.is_ascii() { delta.len() as u64 } else { 4 * text::tokens(delta) };
        work.retry = None;
    }

    fn await_retry(&mut self, retry: Retry) {
        self.transcript.discard_stream();
        if let Some(work) = &mut self.work {
            work.quarter_tokens = 0;
            work.retry = Some(retry);
        }
    }

    fn add_entry(&mut self, entry: Entry) {
        match (&mut self.work, &entry) {
            (Some(work), Entry::Assistant(reply)) => {
                work.quarter_tokens = 0;
                work.running_calls = reply.calls.len();
                work.retry = None;
            }
            (Some(work), Entry::ToolResult(_)) => {
                work.running_calls = work.running_calls.saturating_sub(1);
            }
            _ => {}
        }
        self.transcript.add(entry);
    }

    /// A dialog that the user did not ask for takes no key until they can have seen it.
    fn open_dialog(&mut self, question: Question, now: Instant) {
        self.alert_if_away(question.title.clone(), now);
        let typing_ends = self.last_key.as_ref().map_or(now, |last| last.at + self.typing_pause());
        let armed_at = if question.expected { now } else { typing_ends.max(now + REACTION_TIME) };
        self.dialog = Some(Dialog::new(question, armed_at));
        self.search = None;
        self.held_key = None;
    }

    fn alert_if_away(&mut self, message: String, now: Instant) {
        let is_away = self.last_key.as_ref().is_some_and(|last| now > last.at + LONG_WAIT);
        if self.switches.bell && is_away {
            self.effects.push(Effect::Alert(message));
        }
    }
}
