//! Input that waits.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::Notify;

use crate::protocol::{Event, Input};
use crate::text::{self, t};
use crate::ui::Ui;

/// What the user has sent and the session has not yet taken.
pub struct Inbox {
    ui: Arc<Ui>,
    /// Prompts for the running turn's next step.
    steering: RefCell<Vec<Input>>,
    /// Input that waits for the session to be free.
    queue: RefCell<VecDeque<Input>>,
    arrived: Notify,
    /// An interrupt came for input that had not been started on.
    interrupted_early: Cell<bool>,
    is_working: Cell<bool>,
}

impl Inbox {
    pub fn new(ui: Arc<Ui>) -> Self {
        Self {
            ui,
            steering: RefCell::default(),
            queue: RefCell::default(),
            arrived: Notify::new(),
            interrupted_early: Cell::new(false),
            is_working: Cell::new(false),
        }
    }

    pub fn queue(&self, input: Input) {
        self.queue.borrow_mut().push_back(input);
        self.arrived.notify_one();
    }

    pub fn steer(&self, input: Input) {
        self.steering.borrow_mut().push(input);
    }

    pub fn has_work(&self) -> bool {
        !self.queue.borrow().is_empty()
    }

    pub fn is_working(&self) -> bool {
        self.is_working.get()
    }

    /// It holds for the whole of the present piece of work.
    pub fn interrupt(&self) {
        self.interrupted_early.set(self.has_work());
        self.ui.interrupt();
        if !self.is_working.get() {
            self.ui.forget_interrupt();
        }
    }

    /// Waits for the next piece of work. `None` once the session is closing.
    pub async fn next(&self) -> Option<Input> {
        while !self.ui.closing.is_cancelled() {
            if let Some(input) = self.queue.borrow_mut().pop_front() {
                self.is_working.set(true);
                if self.interrupted_early.get() {
                    self.ui.interrupt();
                }
                return Some(input);
            }
            self.ui.closing.run_until_cancelled(self.arrived.notified()).await;
        }
        None
    }

    /// Waits until there is a piece of work, and leaves it where it is.
    pub async fn until_work(&self) {
        while !self.has_work() {
            self.arrived.notified().await;
        }
    }

    /// A piece of work is over. Steering that it did not take comes next.
    pub fn end_work(&self) {
        self.is_working.set(false);
        self.interrupted_early.set(false);
        self.ui.forget_interrupt();
        for input in self.steering.take().into_iter().rev() {
            self.queue.borrow_mut().push_front(input);
        }
    }

    pub fn take_steering(&self) -> Vec<Input> {
        self.steering.take()
    }

    /// Returns all input that waits to the front end.
    pub fn give_back(&self) {
        for input in self.steering.take().into_iter().chain(self.queue.take()) {
            self.ui.send(Event::Returned(input.text));
        }
    }

    /// A line for each input that waits, for the status.
    pub fn describe(&self) -> Vec<String> {
        let line = |key: &str, input: &Input| t!(key, prompt = text::one_line(&input.text, 200));
        let mut lines = Vec::new();
        for input in self.steering.borrow().iter() {
            lines.push(line("status.next_step", input));
        }
        for input in self.queue.borrow().iter() {
            lines.push(line("status.next_turn", input));
        }
        lines
    }
}
