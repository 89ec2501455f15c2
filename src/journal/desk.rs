//! The session's side of its line to the front end: events out, answers and interrupts in.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};

use tokio::sync::{Mutex, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::config::Trust;
use crate::protocol::{Answer, Event, Input, Notice, Question, Result};
use crate::text::t;

pub struct Desk {
    events: mpsc::UnboundedSender<Event>,
    /// Somebody is there to answer questions.
    pub attended: bool,
    /// Prompts for the running turn's next step.
    pub steering: RefCell<VecDeque<Input>>,
    /// Input that waits for the session to be free.
    pub queue: RefCell<VecDeque<Input>>,
    /// Ends when the session does.
    pub closing: CancellationToken,
    work: RefCell<CancellationToken>,
    pending: RefCell<HashMap<u64, oneshot::Sender<Answer>>>,
    asked: Cell<u64>,
    /// An interrupt came for input that had not been started on.
    interrupted_early: Cell<bool>,
    /// One question at a time.
    floor: Mutex<()>,
}

impl Desk {
    pub fn new(events: mpsc::UnboundedSender<Event>, attended: bool) -> Self {
        let closing = CancellationToken::new();
        let work = closing.child_token().into();
        Self {
            events,
            attended,
            steering: RefCell::default(),
            queue: RefCell::default(),
            closing,
            work,
            pending: RefCell::default(),
            asked: Cell::new(0),
            interrupted_early: Cell::new(false),
            floor: Mutex::new(()),
        }
    }

    pub fn send(&self, event: Event) {
        _ = self.events.send(event);
    }

    pub fn tell(&self, code: &str, message: String) {
        self.send(Event::Notice(Notice::new(code, message)));
    }

    /// Returns all input that waits to the front end.
    pub fn give_back(&self) {
        for input in self.steering.take().into_iter().chain(self.queue.take()) {
            self.send(Event::Returned(input.text));
        }
    }

    /// Cancelled when the user interrupts what is being done now.
    pub fn cancel(&self) -> CancellationToken {
        self.work.borrow().clone()
    }

    pub fn start_work(&self) {
        self.work.replace(self.closing.child_token());
        if self.interrupted_early.get() {
            self.cancel().cancel();
        }
    }

    pub fn end_work(&self) {
        self.interrupted_early.set(false);
    }

    pub fn interrupt(&self) {
        self.interrupted_early.set(!self.queue.borrow().is_empty());
        self.cancel().cancel();
    }

    /// The answer has no key if nobody is there, or the question was dismissed or interrupted.
    pub async fn ask(&self, question: Question) -> Answer {
        let cancel = self.cancel();
        let _floor = cancel.run_until_cancelled(self.floor.lock()).await;
        if !self.attended && question.expected {
            self.tell("needs_dialog", t!("slash.needs_dialog", title = question.title));
        }
        if !self.attended || cancel.is_cancelled() {
            return Answer::default();
        }
        let id = self.asked.get() + 1;
        self.asked.set(id);
        let keys: Vec<char> = question.choices.iter().map(|choice| choice.key).collect();
        let (sender, receiver) = oneshot::channel();
        self.pending.borrow_mut().insert(id, sender);
        self.send(Event::Ask(Question { id, ..question }));
        let answer = cancel.run_until_cancelled(receiver).await.and_then(Result::ok);
        self.pending.borrow_mut().remove(&id);
        self.send(Event::Answered(id));
        answer
            .filter(|answer| answer.key.is_some_and(|key| keys.contains(&key)))
            .unwrap_or_default()
    }

    /// Asks unless the answer is remembered. Yes and no are both kept; a dismissal is not.
    pub async fn agree(&self, trust: &Trust, question: Question) -> Result<bool> {
        if let Some(answer) = trust.answer() {
            return Ok(answer);
        }
        let question = question.choice('y', t!("choice.trust")).choice('n', t!("choice.distrust"));
        let Some(key) = self.ask(question).await.key else { return Ok(false) };
        trust.remember(key == 'y').map(|()| key == 'y')
    }

    /// The first answer wins.
    pub fn answer(&self, id: u64, answer: Answer) {
        if let Some(waiting) = self.pending.borrow_mut().remove(&id) {
            _ = waiting.send(answer);
        }
    }
}
