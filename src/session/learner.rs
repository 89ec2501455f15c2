//! Looks for memories after each turn, without holding up the next.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::task::JoinSet;

use crate::agent::{self, Agent};
use crate::sys::LogErr;
use crate::text;

/// Enough for a back-and-forth about one convention.
const PROMPTS_KEPT: usize = 8;
const LONGEST_PROMPT: usize = 4000;
/// How long a closing session waits for a model that is still looking.
const PATIENCE: Duration = Duration::from_secs(15);

/// The user's latest prompts, and the searches for memories in them.
#[derive(Default)]
pub struct Learner {
    /// Only what was typed: never what a command or a file stood for.
    typed: RefCell<Vec<String>>,
    /// How many of those have not been looked at.
    new: Cell<usize>,
    tasks: RefCell<JoinSet<()>>,
}

impl Learner {
    pub fn record(&self, prompt: &str) {
        let mut typed = self.typed.borrow_mut();
        typed.push(text::head(prompt, LONGEST_PROMPT).to_owned());
        if typed.len() > PROMPTS_KEPT {
            typed.remove(0);
        }
        self.new.set(self.new.get() + 1);
    }

    pub fn after_turn(&self, agent: Rc<Agent>) {
        let mut tasks = self.tasks.borrow_mut();
        while tasks.try_join_next().is_some() {}
        let new = self.new.take();
        if new == 0 {
            return;
        }
        let typed = self.typed.borrow().clone();
        tasks.spawn_local(async move {
            if let Err(failure) = agent::learn(&agent, &typed, new).await {
                agent.services.ui.notify("memory", failure.message);
            }
        });
    }

    pub async fn finish(&self) {
        tokio::time::timeout(PATIENCE, self.tasks.take().join_all()).await.log_err();
    }
}
