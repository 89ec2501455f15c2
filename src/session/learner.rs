//! Looks for memories after each turn, without holding up the next.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::task::JoinSet;

use crate::runtime::Host;

/// Enough for a back-and-forth about one convention.
const PROMPTS_KEPT: usize = 8;

#[derive(Default)]
pub struct Learner {
    /// Only what was typed: never what a command or a file stood for.
    typed: RefCell<Vec<String>>,
    new: Cell<usize>,
    tasks: RefCell<JoinSet<()>>,
}

impl Learner {
    pub fn hear(&self, prompt: &str) {
        let mut typed = self.typed.borrow_mut();
        typed.push(crate::text::head(prompt, 4000).to_owned());
        let excess = typed.len().saturating_sub(PROMPTS_KEPT);
        typed.drain(..excess);
        self.new.set(self.new.get() + 1);
    }

    /// The latest `count` prompts were not sent after all.
    pub fn unhear(&self, count: usize) {
        let mut typed = self.typed.borrow_mut();
        let kept = typed.len().saturating_sub(count);
        typed.truncate(kept);
        self.new.set(self.new.get().saturating_sub(count));
    }

    pub fn after_turn(&self, host: Rc<Host>) {
        let (typed, new, mut tasks) =
            (self.typed.borrow().clone(), self.new.take(), self.tasks.borrow_mut());
        while tasks.try_join_next().is_some() {}
        if new > 0 {
            tasks.spawn_local(async move {
                if let Err(failure) = host.learn(&typed, new).await {
                    host.desk.tell(
                        "memory",
                        host.journal.store.secrets.hide(&failure.message).into_owned(),
                    );
                }
            });
        }
    }

    pub async fn finish(&self) {
        _ = tokio::time::timeout(Duration::from_secs(15), self.tasks.take().join_all()).await;
    }
}
