//! One session, between its handle and the editor.

use std::path::PathBuf;
use std::rc::Rc;

use tokio::sync::mpsc;

use super::{markdown, permission, prompt, updates};
use crate::protocol::{
    Answer, Command, Entry, Event, Failure, Mode, Outcome, Page, Question, Word,
};
use crate::session::Handle;
use crate::sys::LogErr;
use crate::text::{i18n, t};
use crate::wire::acp::{
    ContentBlock, Empty, Modes, PromptResponse, SessionMode, SessionNotification, SessionOpened,
    SessionUpdate, StopReason,
};
use crate::wire::rpc::{Error, Id, Link};

/// What the editor wants of a session. A request is `None` if it came as a notification.
pub enum Order {
    Prompt { request: Option<Id>, blocks: Vec<ContentBlock> },
    SetMode { request: Option<Id>, mode_id: String },
    Cancel,
    Close,
}

/// An open session, and the editor's requests that wait for it.
pub struct Thread {
    session_id: String,
    link: Rc<Link>,
    session: Handle,
    workspace: PathBuf,
    /// The request that waits for the session to open.
    opening: Option<Id>,
    /// The request that waits for the turn to end.
    prompt: Option<Id>,
    /// An editor takes updates only about a session that it knows, so these wait for the opening.
    early_updates: Vec<SessionUpdate>,
    /// An editor takes questions only in a turn, so this one waits for the next.
    early_question: Option<Question>,
    mode: Mode,
    /// The session's language, which need not be that of the others.
    language: String,
    /// Part of the present reply has been sent.
    has_streamed: bool,
    /// The editor has yet to be sent the history, which a question may hold up.
    owes_history: bool,
    /// Why this turn's answer is incomplete, if it is.
    stopped_short: Option<StopReason>,
}

impl Thread {
    pub fn new(
        session_id: String,
        link: Rc<Link>,
        session: Handle,
        workspace: PathBuf,
        opening: Option<Id>,
    ) -> Self {
        Self {
            session_id,
            link,
            session,
            workspace,
            owes_history: opening.is_some(),
            opening,
            prompt: None,
            early_updates: Vec::new(),
            early_question: None,
            mode: Mode::default(),
            language: i18n::language(),
            has_streamed: false,
            stopped_short: None,
        }
    }

    pub async fn run(mut self, mut orders: mpsc::UnboundedReceiver<Order>) {
        loop {
            tokio::select! {
                event = self.session.next() => match event {
                    Event::Closed(failure) => return self.fail_waiting(failure),
                    event => i18n::in_language(&self.language.clone(), || self.show(event)),
                },
                order = orders.recv() => match order {
                    Some(Order::Prompt { request, blocks }) => self.start_turn(request, blocks),
                    Some(Order::SetMode { request, mode_id }) => self.set_mode(request, &mode_id),
                    Some(Order::Cancel) => self.session.send(Command::Interrupt),
                    Some(Order::Close) | None => break,
                },
            }
        }
        self.session.close().await;
    }

    fn start_turn(&mut self, request: Option<Id>, blocks: Vec<ContentBlock>) {
        if self.prompt.is_some() {
            return self.refuse(request);
        }
        if blocks.iter().any(prompt::is_unreadable) {
            self.update(updates::aside(&t!("acp.unreadable")));
        }
        let Some(input) = prompt::input(blocks) else { return self.refuse(request) };
        self.prompt = request;
        self.session.send(Command::Queue(input));
        if let Some(question) = self.early_question.take() {
            self.ask(question);
        }
    }

    fn set_mode(&self, request: Option<Id>, mode_id: &str) {
        let Some(mode) = Mode::from_word(mode_id) else { return self.refuse(request) };
        self.session.send(Command::Mode(mode));
        if let Some(request) = request {
            self.link.respond(request, Empty {});
        }
    }

    fn refuse(&self, request: Option<Id>) {
        if request.is_some() {
            self.link.fail(request, Error::new(Error::BAD_PARAMETERS, t!("acp.bad_request")));
        }
    }

    fn fail_waiting(&self, failure: Option<Failure>) {
        let message = match failure {
            Some(failure) => failure.message,
            None => t!("turn.interrupted"),
        };
        for request in [&self.opening, &self.prompt] {
            if request.is_some() {
                self.link.fail(request.clone(), Error::new(Error::FAILED, &message));
            }
        }
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::History(page) if self.owes_history => self.replay(&page),
            Event::Status(status) => {
                self.language = status.language;
                if self.opening.is_none() && status.mode != self.mode {
                    let current_mode_id = status.mode.word().to_owned();
                    self.send(SessionUpdate::CurrentModeUpdate { current_mode_id });
                }
                self.mode = status.mode;
                self.owes_history = false;
                self.finish_opening();
            }
            Event::Commands(commands) => self.update(updates::commands(commands)),
            Event::Text(text) => {
                self.has_streamed = true;
                self.update(updates::message(&text));
            }
            Event::Reasoning(text) => self.update(updates::thought(&text)),
            // What was sent cannot be taken back, so the user is told why it starts again.
            Event::Retry { message, .. } if self.has_streamed => {
                self.has_streamed = false;
                self.update(updates::aside(&message));
            }
            Event::Logged(record) => {
                self.has_streamed = false;
                self.stopped_short = stopped_short(&record.entry).or(self.stopped_short);
                for update in updates::live(&record.entry, &self.workspace) {
                    self.update(update);
                }
            }
            Event::Progress { call, tail } if !call.is_empty() => {
                self.update(updates::progress(call, &tail));
            }
            Event::Child { call, work, .. } => {
                self.update(updates::progress(
                    call,
                    &format!("{}{}", work.outline, work.summary()),
                ));
            }
            Event::Notice(notice) => self.update(updates::aside(&notice.message)),
            Event::Ask(question) if self.prompt.is_some() => self.ask(question),
            Event::Ask(question) => {
                self.early_question = Some(question);
                self.finish_opening();
            }
            Event::Finished(outcome) => self.finish_turn(outcome),
            Event::History(_)
            | Event::Retry { .. }
            | Event::Progress { .. }
            | Event::Started
            | Event::Older(_)
            | Event::Completions { .. }
            | Event::Activity(_)
            | Event::Answered(_)
            | Event::Error(_)
            | Event::Returned(_)
            | Event::Closed(_) => {}
        }
    }

    fn send(&self, update: SessionUpdate) {
        self.link.notify(SessionNotification { session_id: self.session_id.clone(), update });
    }

    /// Sends the update as soon as the editor knows the session.
    fn update(&mut self, update: SessionUpdate) {
        if self.opening.is_some() { self.early_updates.push(update) } else { self.send(update) }
    }

    fn replay(&self, page: &Page) {
        if page.more {
            self.send(updates::aside(&t!("acp.earlier")));
        }
        for record in &page.records {
            for update in updates::replayed(&record.entry, &self.workspace) {
                self.send(update);
            }
        }
    }

    fn finish_opening(&mut self) {
        let Some(request) = self.opening.take() else { return };
        let session_id = Some(self.session_id.clone());
        self.link.respond(request, SessionOpened { session_id, modes: Some(modes(self.mode)) });
        for update in std::mem::take(&mut self.early_updates) {
            self.send(update);
        }
    }

    fn finish_turn(&mut self, outcome: Outcome) {
        let stopped_short = self.stopped_short.take();
        let Some(request) = self.prompt.take() else { return };
        let stop_reason = match (outcome, stopped_short) {
            (Outcome::Interrupted, _) => StopReason::Cancelled,
            (_, Some(reason)) => reason,
            (Outcome::Finished, None) => StopReason::EndTurn,
            (Outcome::Capped, None) => StopReason::MaxTurnRequests,
            (Outcome::Failed(failure), None) => {
                return self.link.fail(Some(request), Error::new(Error::FAILED, failure));
            }
        };
        self.link.respond(request, PromptResponse { stop_reason, usage: None });
    }

    fn ask(&self, question: Question) {
        let question = question.visible();
        let offers = permission::offers(&question);
        if offers.is_empty() {
            self.send(updates::message(&markdown::block_quote(&markdown::of_question(&question))));
            return self.session.send(Command::Answer(question.id, Answer::default()));
        }
        let session_id = self.session_id.clone();
        let request = permission::request(session_id, &question, &offers, &self.workspace);
        let response = self.link.request(request);
        let commands = self.session.commands.clone();
        tokio::task::spawn_local(async move {
            let response = response.await.log_err();
            let answer = response.and_then(|given| permission::chosen(&offers, given.outcome));
            _ = commands.send(Command::Answer(question.id, answer.unwrap_or_default()));
        });
    }
}

fn modes(current: Mode) -> Modes {
    let mut available_modes = Vec::new();
    for word in Mode::words() {
        available_modes.push(SessionMode {
            id: word.to_owned(),
            name: word.to_owned(),
            description: Some(t!(&format!("mode.{word}"))),
        });
    }
    Modes { current_mode_id: current.word().to_owned(), available_modes }
}

/// A turn whose last answer was cut or refused ends with a notice that says so.
fn stopped_short(entry: &Entry) -> Option<StopReason> {
    let Entry::Notice(notice) = entry else { return None };
    match notice.code.as_str() {
        "output_cap" => Some(StopReason::MaxTokens),
        "model_refused" => Some(StopReason::Refusal),
        _ => None,
    }
}
