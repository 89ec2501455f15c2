//! Taking a turn: from the user's prompt to the last answer.

mod attach;
mod direct;
mod draft;
mod gate;
mod hosted;
mod learning;
mod models;
mod native;

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

pub use gate::Rules;
pub use native::compact;

use crate::config::Settings;
use crate::journal::{Desk, Journal};
use crate::protocol::{
    Entry, Event, Failure, Input, Notice, Outcome, Result, Runtime, Status, Word,
};
use crate::text::t;

use crate::tools::Toolbox;

/// Everything that a turn works with. The session owns it and lends it out.
pub struct Host {
    pub desk: Rc<Desk>,
    pub journal: Rc<Journal>,
    pub settings: Rc<RefCell<Settings>>,
    pub toolbox: Toolbox,
    pub rules: Rules,
    models: tokio::sync::Mutex<Option<models::Models>>,
    /// A hosted agent between turns.
    agent: RefCell<Option<crate::external::ExternalAgent>>,
    hosted_window: std::cell::Cell<Option<u64>>,
    said: RefCell<HashSet<String>>,
}

impl Host {
    pub fn new(journal: Journal, mut settings: Settings, hub: Rc<crate::mcp::Hub>) -> Result<Self> {
        models::restore(&mut settings, journal.set().model.as_ref());
        native::Caps::check(&settings)?;
        let rules = Rules::new(&settings);
        let (journal, settings) = (Rc::new(journal), Rc::new(RefCell::new(settings)));
        let toolbox = Toolbox::new(journal.clone(), settings.clone(), hub)?;
        toolbox.policy.borrow_mut().rules = rules.read(&settings.borrow())?;
        for path in toolbox.writer.recover() {
            journal.desk.tell("write_recovered", t!("write.recovered", path = path.display()));
        }
        Ok(Self {
            desk: journal.desk.clone(),
            journal,
            settings,
            toolbox,
            rules,
            models: Default::default(),
            agent: RefCell::default(),
            hosted_window: None.into(),
            said: RefCell::default(),
        })
    }

    pub async fn turn(&self, input: Input) -> Outcome {
        let text = input.text.clone();
        if let Err(failure) = self.hear(input, false).await {
            self.desk.send(Event::Returned(text));
            self.desk.send(Event::Error(failure.clone()));
            return Outcome::Failed(failure);
        }
        let outcome = self.take_turn().await.unwrap_or_else(|failure| {
            let failure = Failure {
                message: self.settings.borrow().secrets.hide(&failure.message).into_owned(),
                ..failure
            };
            if self
                .journal
                .close_what_was_open()
                .and_then(|()| self.journal.append(Entry::Error(failure.clone())))
                .is_err()
            {
                self.desk.send(Event::Error(failure.clone()));
            }
            Outcome::Failed(failure)
        });
        if outcome == Outcome::Interrupted {
            self.stop_jobs().await;
        }
        outcome
    }

    /// Both the user and the model are told, if there were any.
    pub async fn stop_jobs(&self) {
        if self.toolbox.jobs.all().iter().any(|job| job.is_running()) {
            self.toolbox.jobs.stop_all().await;
            self.desk.tell("jobs_stopped", t!("jobs.stopped"));
            _ = self
                .journal
                .append(Entry::Note { text: "All background jobs were stopped.".to_owned() });
        }
    }

    async fn take_turn(&self) -> Result<Outcome> {
        if self.runtime() != Runtime::Native {
            return hosted::turn(self).await;
        }
        if self.journal.set().runtime != Runtime::Native {
            self.journal.append(Entry::Runtime { runtime: Runtime::Native, thread: None })?;
        }
        native::turn(self).await
    }

    pub fn runtime(&self) -> Runtime {
        self.settings.borrow().runtime.unwrap_or(self.journal.set().runtime)
    }

    /// Ends the background jobs and any hosted agent.
    pub async fn stop_children(&self) {
        self.toolbox.jobs.stop_all().await;
        if let Some(mut agent) = self.agent.take() {
            agent.child.stop().await;
        }
    }

    /// Logs a prompt, with the files that it names.
    async fn hear(&self, input: Input, steering: bool) -> Result<()> {
        self.rules.reload(self)?;
        self.journal.close_what_was_open()?;
        self.journal.begin(&self.settings.borrow().secrets.hide(&input.text))?;
        self.send_status();
        let (prompt, blobs) = attach::gather(self, input).await?;
        let text = prompt.text.clone();
        self.journal
            .append_with(Entry::User(crate::protocol::Prompt { steering, ..prompt }), &blobs)?;
        self.recall(&text)
            .unwrap_or_else(|failure| self.say_once(Notice::new("memory", failure.message)));
        Ok(())
    }

    pub fn set_mode(&self, mode: crate::protocol::Mode) {
        self.toolbox.policy.borrow_mut().mode = mode;
        self.settings.borrow_mut().mode = Some(mode);
        self.send_status();
    }

    pub fn window(&self) -> u64 {
        self.toolbox.window.get()
    }

    /// The next request, as it would be sent now.
    pub async fn next_request(&self) -> Result<String> {
        let chat = self.models().await?.chat;
        Ok(self.journal.with_request(|request| chat.body(request).json))
    }

    pub fn say_once(&self, notice: Notice) {
        if self.said.borrow_mut().insert(notice.message.clone()) {
            self.desk.send(Event::Notice(notice));
        }
    }

    pub fn send_status(&self) {
        let (session, settings, set) =
            (self.journal.session(), self.settings.borrow(), self.journal.set());
        let (steering, queue) = (self.desk.steering.borrow(), self.desk.queue.borrow());
        let hosted = Some(self.runtime()).filter(|runtime| *runtime != Runtime::Native);
        let model =
            hosted.map(Word::word).or(settings.chat.as_ref().map(|model| model.name.as_str()));
        self.desk.send(Event::Status(Status {
            multi_mode: settings.multi_mode,
            language: crate::text::i18n::language(),
            id: session.id,
            name: session.name,
            model: model.unwrap_or_default().to_owned(),
            mode: self.toolbox.policy.borrow().mode,
            approve: self.toolbox.policy.borrow().approve,
            sandbox: hosted.map_or_else(|| self.toolbox.confiner.label(), |_| t!("sandbox.hosted")),
            tokens: set.tokens(),
            window: hosted.and(self.hosted_window.get()).unwrap_or(self.window()),
            cached_percent: set
                .meter
                .steps
                .last()
                .filter(|step| step.cached > 0)
                .map(|step| step.cached * 100 / step.tokens.max(step.cached)),
            waiting: [("status.next_step", &*steering), ("status.next_turn", &*queue)]
                .into_iter()
                .flat_map(|(key, inputs)| {
                    inputs
                        .iter()
                        .map(move |input| t!(key, prompt = crate::text::one_line(&input.text, 200)))
                })
                .collect(),
        }));
    }
}
