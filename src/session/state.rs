//! What an open session holds.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;

use super::completion::Completion;
use super::holders;
use super::inbox::Inbox;
use super::learner::Learner;
use super::menus;
use super::status::status;
use crate::agent::{self, Agent, Controls, Supervisor, Turn};
use crate::hooks::{EndReason, StartSource};
use crate::journal::Journal;
use crate::protocol::{Event, Input, Outcome, Result};
use crate::services::Services;
use crate::tools::{Delegation, Output};
use crate::ui::Ui;
use crate::workspace::library::Document;
use crate::workspace::library::template::Piece;

/// One front end's session. `/new`, `/resume` and `/fork` give it another agent, and keep the rest.
pub struct Session {
    pub ui: Arc<Ui>,
    pub services: Rc<Services>,
    pub inbox: Rc<Inbox>,
    /// An editor knows the session by its id, and would not follow it to another log.
    pub in_editor: bool,
    /// The models of the provider, for an editor's menu.
    pub listed_models: RefCell<Vec<String>>,
    pub completion: Completion,
    pub learner: Learner,
    agent: RefCell<Rc<Agent>>,
    in_turn: Cell<bool>,
    /// Each subagent at work holds a clone.
    subagents: Rc<()>,
}

impl Session {
    pub fn new(agent: Agent, inbox: Rc<Inbox>, in_editor: bool) -> Self {
        Self {
            ui: agent.services.ui.clone(),
            services: agent.services.clone(),
            inbox,
            in_editor,
            listed_models: RefCell::default(),
            completion: Completion::default(),
            learner: Learner::default(),
            agent: RefCell::new(Rc::new(agent)),
            in_turn: Cell::new(false),
            subagents: Rc::default(),
        }
    }

    pub fn agent(&self) -> Rc<Agent> {
        self.agent.borrow().clone()
    }

    pub fn is_in_turn(&self) -> bool {
        self.in_turn.get()
    }

    /// Has the agent take a turn, during which prompts steer it. If `input` is a slash command,
    /// `pieces` are the prompt that it stands for.
    pub async fn take_turn(
        &self,
        input: Input,
        pieces: Vec<Piece>,
        command: Option<&Document>,
    ) -> Outcome {
        let agent = self.agent();
        let mut turn = Turn::new(&agent, self.ui.cancel_token(), self);
        turn.read_only = command.is_some_and(Document::is_read_only);
        turn.fork = command.and_then(Document::subagent).map(str::to_owned);
        self.in_turn.set(true);
        let outcome = agent::take_turn(&turn, input, &pieces).await;
        self.in_turn.set(false);
        outcome
    }

    /// Goes over to another log.
    pub async fn switch(
        self: &Rc<Self>,
        controls: Rc<Controls>,
        journal: Journal,
        how: StartSource,
    ) {
        let reason = match how {
            StartSource::Clear => EndReason::Clear,
            StartSource::Resume => EndReason::Resume,
            StartSource::Startup | StartSource::Compact | StartSource::Fork => EndReason::Other,
        };
        agent::session_ended(&self.agent(), reason).await;
        holders::hold(&self.ui, &journal);
        let next = Agent::new(self.services.clone(), controls, journal);
        next.starts_as.set(Some(how));
        let left = self.agent.replace(Rc::new(next));
        left.stop_jobs().await;
        left.stop_children().await;
        self.look_up_models();
    }

    /// Asks the provider about the model in the background, for the status line. A failure comes
    /// again at the first prompt, and is reported then.
    pub fn look_up_models(self: &Rc<Self>) {
        if !self.ui.attended {
            return;
        }
        let session = self.clone();
        tokio::task::spawn_local(async move {
            let models = session.agent().controls.models();
            if models.clients().await.is_ok() {
                if session.in_editor {
                    session.listed_models.replace(menus::list_models(&session.agent()).await);
                }
                session.status_changed();
            }
        });
    }

    /// Shows and logs what the user has changed.
    pub async fn controls_changed(&self) {
        self.status_changed();
        let agent = self.agent();
        self.ui.show_failure(agent.controls.log_changes(&agent.journal).await);
    }
}

impl Supervisor for Session {
    fn delegate<'a>(
        &self,
        turn: &'a Turn<'a>,
        call: &'a str,
        delegation: Delegation,
    ) -> LocalBoxFuture<'a, Result<Output>> {
        let at_work = self.subagents.clone();
        Box::pin(async move {
            turn.status_changed();
            let output = agent::run_child(turn, call, delegation).await;
            drop(at_work);
            turn.status_changed();
            output
        })
    }

    fn take_steering(&self) -> Vec<Input> {
        let steering = self.inbox.take_steering();
        for input in &steering {
            self.learner.record(&input.text);
        }
        steering
    }

    fn status_changed(&self) {
        let subagents = Rc::strong_count(&self.subagents) - 1;
        let mut status = status(&self.agent(), &self.inbox, subagents);
        if self.in_editor {
            status.editor =
                Some(Box::new(menus::status(&self.agent(), &self.listed_models.borrow())));
        }
        self.ui.send(Event::Status(status));
    }
}
