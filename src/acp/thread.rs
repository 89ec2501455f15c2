//! One session, between its handle and the editor.

use std::path::PathBuf;
use std::rc::Rc;

use tokio::sync::mpsc;

use super::lease::Lease;
use super::{auth, markdown, options, permission, prompt, updates};
use crate::protocol::{
    Answer, Command, Entry, Event, Failure, Notice, Outcome, Page, Question, Status, Word,
};
use crate::text::{i18n, t};
use crate::wire::acp::{
    AUTH_REQUIRED, ConfigOptions, ContentBlock, Empty, PromptResponse, SessionNotification,
    SessionOpened, SessionUpdate, StopReason,
};
use crate::wire::rpc::{Error, Id, Link};

/// What the editor wants of a session. A request is `None` if it came as a notification.
pub enum Order {
    Prompt {
        request: Option<Id>,
        blocks: Vec<ContentBlock>,
    },
    SetMode {
        request: Option<Id>,
        mode_id: String,
    },
    Choose {
        request: Option<Id>,
        menu: String,
        value: String,
    },
    Cancel,
    /// Let the session go as soon as it is idle. The next prompt opens it again.
    LetGo,
    Close {
        request: Option<Id>,
    },
}

/// How the editor comes to a session.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    New,
    /// A stored one, whose history it wants.
    Load,
    /// A stored one, whose history it has.
    Resume,
}

/// A session that the editor has open, and the editor's requests that wait for it.
pub struct Thread {
    session_id: String,
    link: Rc<Link>,
    session: Lease,
    workspace: PathBuf,
    /// The request that waits for the session to open.
    opening: Option<Id>,
    /// The request that waits for the turn to end.
    prompt: Option<Id>,
    /// An editor takes updates only about a session that it knows, so these wait for the opening.
    early_updates: Vec<SessionUpdate>,
    /// An editor takes questions only in a turn, so this one waits for the next.
    early_question: Option<Question>,
    /// As the editor knows it. Its language need not be that of the other sessions.
    status: Status,
    is_in_turn: bool,
    /// The session is to be let go when it is idle.
    is_spare: bool,
    /// It waits for the next event, since one that ends the turn goes into the response instead.
    untold_error: Option<Failure>,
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
        session: Lease,
        workspace: PathBuf,
        opening: Option<Id>,
        start: Start,
    ) -> Self {
        Self {
            session_id,
            link,
            session,
            workspace,
            owes_history: start == Start::Load,
            opening,
            prompt: None,
            early_updates: Vec::new(),
            early_question: None,
            status: Status { language: i18n::language(), ..Status::default() },
            is_in_turn: false,
            is_spare: false,
            untold_error: None,
            has_streamed: false,
            stopped_short: None,
        }
    }

    pub async fn run(mut self, mut orders: mpsc::UnboundedReceiver<Order>) {
        let closing = match self.session.open(&self.status.language).await {
            Ok(()) => self.serve(&mut orders).await,
            Err(failure) => {
                self.fail_waiting(Some(failure));
                None
            }
        };
        self.session.let_go().await;
        self.finish_turn(Outcome::Interrupted);
        self.fail_waiting(None);
        if let Some(request) = closing {
            self.link.respond(request, Empty {});
        }
        orders.close();
        while let Some(order) = orders.recv().await {
            self.refuse(order.into_request());
        }
    }

    /// Returns the request that closed the session, if one did.
    async fn serve(&mut self, orders: &mut mpsc::UnboundedReceiver<Order>) -> Option<Id> {
        loop {
            let language = self.status.language.clone();
            tokio::select! {
                event = self.session.next() => {
                    let never_opened = self.opening.is_some() && matches!(event, Event::Closed(_));
                    i18n::in_language(&language, || self.show(event));
                    if never_opened {
                        return None;
                    }
                }
                order = orders.recv() => match order? {
                    Order::Close { request } => return request,
                    order => self.obey(order, &language).await,
                },
            }
            if self.is_spare && self.is_idle() {
                self.early_question = None;
                self.session.let_go().await;
            }
        }
    }

    async fn obey(&mut self, order: Order, language: &str) {
        match order {
            Order::Prompt { request, blocks } => {
                self.is_spare = false;
                match self.session.open(language).await {
                    Ok(()) => i18n::in_language(language, || self.start_turn(request, blocks)),
                    Err(failure) => self.fail(request, Error::new(Error::FAILED, failure)),
                }
            }
            Order::SetMode { request, mode_id } => {
                i18n::in_language(language, || self.set_mode(request, &mode_id));
            }
            Order::Choose { request, menu, value } => {
                i18n::in_language(language, || self.set_option(request, &menu, &value));
            }
            Order::Cancel => self.session.send(Command::Interrupt),
            Order::LetGo => self.is_spare = true,
            Order::Close { .. } => {}
        }
    }

    fn is_idle(&self) -> bool {
        let has_jobs = self.status.editor.as_ref().is_some_and(|own| own.has_running_jobs);
        self.opening.is_none() && !self.is_in_turn && !has_jobs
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
        self.is_in_turn = true;
        self.session.send(Command::Queue(input));
        if let Some(question) = self.early_question.take() {
            self.ask(question);
        }
    }

    fn set_mode(&mut self, request: Option<Id>, mode_id: &str) {
        if self.choose(options::MODE, mode_id).is_err() {
            return self.refuse(request);
        }
        if let Some(request) = request {
            self.link.respond(request, Empty {});
        }
    }

    fn set_option(&mut self, request: Option<Id>, menu: &str, value: &str) {
        if self.choose(menu, value).is_err() {
            return self.refuse(request);
        }
        if let Some(request) = request {
            self.link
                .respond(request, ConfigOptions { config_options: options::menus(&self.status) });
        }
    }

    fn choose(&mut self, menu: &str, value: &str) -> Result<(), options::NotOffered> {
        let mut status = self.status.clone();
        if let Some(command) = options::choose(&mut status, menu, value)? {
            self.session.set(command);
        }
        self.take_status(status);
        Ok(())
    }

    /// Tells the editor of what has changed. The opening's response has the modes and menus.
    fn take_status(&mut self, status: Status) {
        let before = std::mem::replace(&mut self.status, status);
        let usage = updates::usage(&self.status);
        if let Some(usage) = usage.filter(|now| Some(now) != updates::usage(&before).as_ref()) {
            self.update(SessionUpdate::UsageUpdate(usage));
        }
        if self.opening.is_some() {
            return;
        }
        if self.status.mode != before.mode {
            let current_mode_id = self.status.mode.word().to_owned();
            self.send(SessionUpdate::CurrentModeUpdate { current_mode_id });
        }
        let config_options =
            i18n::in_language(&self.status.language, || options::menus(&self.status));
        if config_options != options::menus(&before) {
            self.send(SessionUpdate::ConfigOptionUpdate(ConfigOptions { config_options }));
        }
    }

    fn fail(&self, request: Option<Id>, error: Error) {
        if request.is_some() {
            self.link.fail(request, error);
        }
    }

    fn refuse(&self, request: Option<Id>) {
        self.fail(request, Error::new(Error::BAD_PARAMETERS, t!("acp.bad_request")));
    }

    /// The session has closed, for this reason if the editor did not close it.
    fn fail_waiting(&mut self, failure: Option<Failure>) {
        let message = match failure {
            Some(failure) => failure.message,
            None => t!("turn.interrupted"),
        };
        self.is_in_turn = false;
        for request in [self.opening.take(), self.prompt.take()] {
            self.fail(request, Error::new(Error::FAILED, &message));
        }
    }

    fn tell_error(&mut self) {
        if let Some(failure) = self.untold_error.take() {
            self.update(updates::aside(&failure.message));
        }
    }

    fn show(&mut self, event: Event) {
        if !matches!(event, Event::Status(_) | Event::Returned(_) | Event::Finished(_)) {
            self.tell_error();
        }
        match event {
            Event::History(page) if self.owes_history => self.replay(&page),
            Event::Status(status) => {
                self.take_status(status);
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
            Event::Answered(id) => _ = self.early_question.take_if(|question| question.id == id),
            Event::Error(failure) if self.is_in_turn => self.untold_error = Some(failure),
            Event::Error(failure) => self.update(updates::aside(&failure.message)),
            Event::Finished(outcome) => self.finish_turn(outcome),
            Event::Closed(failure) => self.fail_waiting(failure),
            Event::History(_)
            | Event::Retry { .. }
            | Event::Progress { .. }
            | Event::Started
            | Event::Older(_)
            | Event::Completions { .. }
            | Event::Activity(_)
            | Event::Returned(_) => {}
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
        let modes = Some(options::modes(self.status.mode));
        let config_options = options::menus(&self.status);
        self.link.respond(request, SessionOpened { session_id, modes, config_options });
        for update in std::mem::take(&mut self.early_updates) {
            self.send(update);
        }
    }

    fn finish_turn(&mut self, outcome: Outcome) {
        self.is_in_turn = false;
        let stopped_short = self.stopped_short.take();
        if let (Outcome::Failed(failure), None, Some(_)) = (&outcome, stopped_short, &self.prompt) {
            self.untold_error.take_if(|untold| *untold == *failure);
        }
        self.tell_error();
        let Some(request) = self.prompt.take() else { return };
        let stop_reason = match (outcome, stopped_short) {
            (Outcome::Interrupted, _) => StopReason::Cancelled,
            (_, Some(reason)) => reason,
            (Outcome::Finished, None) => StopReason::EndTurn,
            (Outcome::Capped, None) => StopReason::MaxTurnRequests,
            (Outcome::Failed(failure), None) if auth::is_required(&failure, &self.status) => {
                // So the next prompt finds the key that the user has put in the settings by then.
                self.is_spare = true;
                return self.link.fail(Some(request), Error::new(AUTH_REQUIRED, failure));
            }
            (Outcome::Failed(failure), None) => {
                return self.link.fail(Some(request), Error::new(Error::FAILED, failure));
            }
        };
        self.link.respond(request, PromptResponse { stop_reason, usage: None });
    }

    fn ask(&self, question: Question) {
        let question = question.visible();
        if !permission::can_be_asked(&question) {
            self.send(updates::message(&markdown::block_quote(&markdown::of_question(&question))));
            return self.session.send(Command::Answer(question.id, Answer::default()));
        }
        let Some(commands) = self.session.handle().map(|it| it.commands.clone()) else { return };
        let id = question.id;
        let asking = permission::Asking {
            link: self.link.clone(),
            session_id: self.session_id.clone(),
            question,
            workspace: self.workspace.clone(),
        };
        let answer = asking.answer();
        tokio::task::spawn_local(
            async move { _ = commands.send(Command::Answer(id, answer.await)) },
        );
    }
}

impl Order {
    fn into_request(self) -> Option<Id> {
        match self {
            Self::Prompt { request, .. }
            | Self::SetMode { request, .. }
            | Self::Choose { request, .. }
            | Self::Close { request } => request,
            Self::Cancel | Self::LetGo => None,
        }
    }
}

/// A turn whose last answer was cut or refused ends with a notice that says so.
fn stopped_short(entry: &Entry) -> Option<StopReason> {
    let Entry::Notice(notice) = entry else { return None };
    match notice.code.as_str() {
        Notice::OUTPUT_CAP => Some(StopReason::MaxTokens),
        Notice::MODEL_REFUSED => Some(StopReason::Refusal),
        _ => None,
    }
}
