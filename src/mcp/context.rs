//! What the servers of a hub share, among it their only way to the user.

use std::rc::Rc;

use tokio::sync::watch;

use crate::config::{Settings, Trust};
use crate::journal::Desk;
use crate::protocol::{Answer, Question, Result};

/// The session, as far as its servers need it.
pub struct Context {
    desk: Rc<Desk>,
    pub settings: Settings,
    /// Ticks whenever a server's state or lists change.
    pub changed: watch::Sender<()>,
}

impl Context {
    pub fn new(settings: &Settings, desk: Rc<Desk>) -> Self {
        Self { desk, settings: settings.clone(), changed: watch::Sender::new(()) }
    }

    /// Whether somebody is there to answer questions.
    pub fn is_attended(&self) -> bool {
        self.desk.attended
    }

    pub fn notify(&self, code: &str, message: String) {
        self.desk.tell(code, message);
    }

    pub async fn ask(&self, question: Question) -> Answer {
        self.desk.ask(question).await
    }

    /// Asks unless the answer is remembered.
    pub async fn ask_trust(&self, trust: &Trust, question: Question) -> Result<bool> {
        self.desk.agree(trust, question).await
    }

    /// `None` if the user interrupted before the work was done.
    pub async fn until_interrupted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.desk.cancel().run_until_cancelled(work).await
    }

    /// `None` if the session ended before the work was done.
    pub async fn until_closed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.desk.closing.run_until_cancelled(work).await
    }
}
