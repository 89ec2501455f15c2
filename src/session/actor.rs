//! The session's two loops: one takes commands at any time, the other does one piece of work at a time.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::{Notify, mpsc};

use super::completion::Completion;
use super::{Opening, opening, slash};
use crate::journal::{Desk, Journal};
use crate::protocol::{Command, Event, Failure, Input, MAX_INPUT_BYTES, Outcome, Result};
use crate::runtime::Host;
use crate::text::t;

pub struct Session {
    pub desk: Rc<Desk>,
    host: RefCell<Rc<Host>>,
    /// An editor knows the session by its id, and would not follow it to another log.
    pub in_editor: bool,
    in_turn: Cell<bool>,
    arrived: Notify,
    completion: Completion,
    learner: super::learner::Learner,
}

pub async fn serve(
    opening: Opening,
    desk: Rc<Desk>,
    mut commands: mpsc::UnboundedReceiver<Command>,
) -> Result<()> {
    let opened: RefCell<Option<Rc<Session>>> = RefCell::default();
    let (early, in_editor) = (RefCell::new(Vec::new()), opening.editor.is_some());
    let listen = async {
        while let Some(command) = commands.recv().await {
            match (command, opened.borrow().as_ref()) {
                (Command::Close, _) => break,
                (Command::Interrupt, _) => desk.interrupt(),
                (Command::Answer(id, answer), _) => desk.answer(id, answer),
                (Command::Submit(input) | Command::Queue(input), None) => {
                    desk.queue.borrow_mut().push_back(input)
                }
                (command, Some(session)) => session.take(command),
                (command, None) => early.borrow_mut().push(command),
            }
        }
        desk.closing.cancel();
        std::future::pending().await
    };
    let work = async {
        let Some(host) = opening::open(opening, &desk).await? else { return Ok(()) };
        let session = Rc::new(Session {
            desk: desk.clone(),
            host: Rc::new(host).into(),
            in_editor,
            in_turn: Cell::new(false),
            arrived: Notify::new(),
            completion: Completion::default(),
            learner: Default::default(),
        });
        opened.replace(Some(session.clone()));
        early.take().into_iter().for_each(|command| session.take(command));
        tokio::select! { biased; () = session.work() => {}, () = session.keep_commands_fresh() => {} }
        Ok(())
    };
    let ended = tokio::select! { biased; never = listen => never, ended = work => ended };
    desk.give_back();
    ended
}

impl Session {
    pub fn host(&self) -> Rc<Host> {
        self.host.borrow().clone()
    }

    /// Goes over to another log, with the same settings.
    pub async fn switch(&self, journal: Journal) -> Result<()> {
        let old = self.host();
        let settings = old.settings.borrow().clone();
        self.host.replace(Rc::new(Host::new(journal, settings, old.toolbox.hub.clone())?));
        old.stop_jobs().await;
        old.stop_children().await;
        Ok(())
    }

    fn take(self: &Rc<Self>, command: Command) {
        match command {
            Command::Submit(input) if self.in_turn.get() => match slash::find(self, &input.text) {
                Some((command, argument)) if command.any_time => {
                    let (session, argument) = (self.clone(), argument.to_owned());
                    tokio::task::spawn_local(async move {
                        session.report((command.run)(&session, &argument).await)
                    });
                }
                None if slash::is_prompt(&input.text)
                    && self.direct_command(&input).is_none()
                    && size(&input) <= MAX_INPUT_BYTES =>
                {
                    self.learner.hear(&input.text);
                    self.desk.steering.borrow_mut().push_back(input)
                }
                _ => self.desk.queue.borrow_mut().push_back(input),
            },
            Command::Submit(input) | Command::Queue(input) => {
                self.desk.queue.borrow_mut().push_back(input);
                self.arrived.notify_one();
            }
            Command::Withdraw => {
                self.learner.unhear(self.desk.steering.borrow().len());
                self.desk.give_back();
                return self.host().send_status();
            }
            Command::Mode(mode) => self.host().set_mode(mode),
            Command::Older => _ = self.report(self.host().journal.send_older()),
            Command::Complete(query) => self.completion.request(self.host(), query),
            Command::Interrupt | Command::Answer(..) | Command::Close => {}
        }
        if self.in_turn.get() {
            self.host().send_status();
        }
    }

    /// Servers bring prompts, which are commands too.
    async fn keep_commands_fresh(&self) {
        let mut changes = self.host().toolbox.hub.changes();
        while changes.changed().await.is_ok() {
            self.desk.send(Event::Commands(slash::list(self)));
        }
    }

    async fn work(&self) {
        self.desk.send(Event::Commands(slash::list(self)));
        self.host().send_status();
        if self.desk.attended && self.desk.queue.borrow().is_empty() {
            // For the status line. A failure comes again at the first prompt, and is reported then.
            let host = self.host();
            tokio::task::spawn_local(async move { host.models().await.map(drop) });
        }
        while !self.desk.closing.is_cancelled() {
            let next = self.desk.queue.borrow_mut().pop_front();
            let Some(input) = next else {
                self.desk.closing.run_until_cancelled(self.arrived.notified()).await;
                continue;
            };
            self.desk.start_work();
            self.desk.send(Event::Started);
            let outcome = self.handle(input).await;
            let code = if let Outcome::Failed(failure) = &outcome {
                crate::protocol::Word::word(failure.kind)
            } else {
                ""
            };
            tracing::debug!("work {} {code}", outcome.word());
            self.desk.end_work();
            self.settle_waiting(&outcome);
            self.completion.forget();
            self.host().send_status();
            self.desk.send(Event::Finished(outcome));
            self.learner.after_turn(self.host());
            self.host().journal.store.sync();
        }
        let host = self.host();
        tokio::join!(host.stop_children(), host.toolbox.hub.stop(), self.learner.finish());
    }

    async fn handle(&self, input: Input) -> Outcome {
        if size(&input) > MAX_INPUT_BYTES {
            return self.report(Err(Failure::usage(t!("prompt.too_large"))));
        }
        if let Some((command, argument)) = slash::find(self, &input.text) {
            return self.report((command.run)(self, argument).await);
        }
        if let Some(command) = self.direct_command(&input) {
            return self
                .host()
                .run_direct(command)
                .await
                .unwrap_or_else(|failure| self.report(Err(failure)));
        }
        if !slash::is_prompt(&input.text) {
            match slash::custom::run(self, &input).await {
                Ok(Some(outcome)) => return outcome,
                Ok(None) => {}
                Err(failure) => return self.report(Err(failure)),
            }
            let failure = Failure::usage(t!(
                "slash.unknown",
                name = input.text.split_whitespace().next().unwrap_or_default()
            ));
            if input.text.trim().contains(char::is_whitespace) {
                self.desk.send(Event::Returned(input.text));
            }
            return self.report(Err(failure));
        }
        self.learner.hear(&input.text);
        self.turn(input).await
    }

    /// Only from a person: a script may pass on text that merely starts with the mark.
    fn direct_command<'a>(&self, input: &'a Input) -> Option<&'a str> {
        input.text.strip_prefix('!').filter(|rest| {
            self.desk.attended && !rest.starts_with(['[', '!']) && !rest.trim().is_empty()
        })
    }

    pub async fn turn(&self, input: Input) -> Outcome {
        self.in_turn.set(true);
        let outcome = self.host().turn(input).await;
        self.in_turn.set(false);
        outcome
    }

    /// What was typed meanwhile comes next, or goes back to the user if the turn did not end well.
    fn settle_waiting(&self, outcome: &Outcome) {
        // Steering that the turn did not take is heard again when it is sent.
        self.learner.unhear(self.desk.steering.borrow().len());
        if *outcome != Outcome::Finished {
            self.desk.give_back();
        }
        let mut queue = self.desk.queue.borrow_mut();
        self.desk.steering.take().into_iter().rev().for_each(|input| queue.push_front(input));
    }

    fn report(&self, done: Result<()>) -> Outcome {
        self.host().send_status();
        done.map_or_else(
            |failure| {
                self.desk.send(Event::Error(failure.clone()));
                Outcome::Failed(failure)
            },
            |()| Outcome::Finished,
        )
    }
}

fn size(input: &Input) -> usize {
    input.text.len() + input.attached.iter().map(|(_, text)| text.len()).sum::<usize>()
}
