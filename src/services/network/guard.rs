//! Deciding the connections of one command, or for one page.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::question::{self, Decision};
use crate::net::{Gatekeeper, Refusal};
use crate::policy::{Endpoint, Host, Rule, Verdict, Visitor, Why};
use crate::protocol::{Result, ToolResult};
use crate::sys::LogErr;
use crate::text::{self, t};
use crate::ui::Ui;

/// The most connections that one result has a remark on.
const MOST_NOTES: usize = 8;

/// What a session's user has allowed, which can change while a command runs.
pub trait Grants {
    /// Whether commands get the whole network, with no proxy.
    fn has_network(&self) -> bool;
    fn rules(&self) -> Arc<[Rule]>;
    fn allow_for_session(&self, rule: &str) -> Result<()>;
    fn allow_for_project(&self, rule: &str) -> Result<()>;
}

/// Judges the connections of one command, or for one page.
pub struct Guard {
    visitor: Visitor,
    /// The command line, or the page's address.
    command: String,
    grants: Rc<dyn Grants>,
    ui: Arc<Ui>,
    /// Held while any command's question is open, since its answer may settle the next.
    asking: Rc<Mutex<()>>,
    /// The answers that hold until the command ends, by the rules that they stand for.
    answers: RefCell<HashMap<Vec<String>, Admission>>,
    /// How many connections wait for the user.
    waiting: watch::Sender<usize>,
    notes: RefCell<Vec<Refusal>>,
    pub(super) ended: CancellationToken,
}

type Admission = std::result::Result<(), Refusal>;

/// What is known about a connection before the user is asked.
enum Standing {
    Settled(Admission),
    Open(Why),
}

impl Guard {
    pub(super) fn new(
        visitor: Visitor,
        command: &str,
        grants: Rc<dyn Grants>,
        ui: Arc<Ui>,
        asking: Rc<Mutex<()>>,
    ) -> Self {
        Self {
            visitor,
            command: text::one_line(command, 2000),
            grants,
            ui,
            asking,
            answers: RefCell::default(),
            waiting: watch::Sender::new(0),
            notes: RefCell::default(),
            ended: CancellationToken::new(),
        }
    }

    /// Sleeps for this long, not counting the time in which the command waits for the user.
    pub async fn count_down(&self, mut left: Duration) {
        let mut waiting = self.waiting.subscribe();
        loop {
            waiting.wait_for(|count| *count == 0).await.log_err();
            let resumed = Instant::now();
            if timeout(left, waiting.wait_for(|count| *count > 0)).await.is_err() {
                return;
            }
            left = left.saturating_sub(resumed.elapsed());
        }
    }

    /// Tells the model of each connection that was not made since the last time, whatever the
    /// command made of it.
    pub fn explain(&self, result: &mut ToolResult) {
        for Refusal(note) in self.notes.take() {
            result.remark(&note);
        }
    }

    fn standing(&self, endpoint: &Endpoint) -> Standing {
        match endpoint.judge(&self.grants.rules(), self.visitor) {
            Verdict::Allow | Verdict::ReadOnly => Standing::Settled(Ok(())),
            Verdict::Deny(rule) => Standing::Settled(Err(self.denied(endpoint, &rule))),
            Verdict::Ask(Why::Outside)
                if self.visitor != Visitor::Command && self.grants.has_network() =>
            {
                Standing::Settled(Ok(()))
            }
            Verdict::Ask(why) => {
                match self.answers.borrow().get(&endpoint.rules_to_allow(self.visitor)) {
                    Some(answer) => Standing::Settled(answer.clone()),
                    None => Standing::Open(why),
                }
            }
        }
    }

    fn denied(&self, endpoint: &Endpoint, rule: &str) -> Refusal {
        let refusal = Refusal(format!("The connection to {endpoint} is denied by the rule {rule}"));
        if !self.notes.borrow().contains(&refusal) {
            self.ui.notify("refused", t!("network.denied", host = endpoint, rule = rule));
        }
        refusal
    }

    async fn decide(&self, endpoint: &Endpoint, name: Option<&Host>) -> Admission {
        if let Standing::Settled(admission) = self.standing(endpoint) {
            return admission;
        }
        // This stands if the command gives up, or is stopped, before the answer comes.
        let unanswered =
            Refusal(format!("The user was asked about {endpoint}, with no answer yet"));
        self.note(&unanswered);
        let _waiting = Waiting::begin(&self.waiting);
        let _only_question = self.asking.lock().await;
        let admission = match self.standing(endpoint) {
            Standing::Settled(admission) => admission,
            Standing::Open(why) if self.ui.attended => self.ask(endpoint, name, &why).await,
            Standing::Open(why) => self.refuse_unattended(endpoint, &why),
        };
        self.notes.borrow_mut().retain(|note| *note != unanswered);
        self.answers.borrow_mut().insert(endpoint.rules_to_allow(self.visitor), admission.clone());
        admission
    }

    async fn ask(&self, endpoint: &Endpoint, name: Option<&Host>, why: &Why) -> Admission {
        let chosen =
            self.ui.ask(question::dialog(endpoint, name, why, self.visitor, &self.command)).await;
        let rules = endpoint.rules_to_allow(self.visitor);
        let saved = match chosen.map_or(Decision::No, |chosen| chosen.choice) {
            Decision::Once => return Ok(()),
            Decision::Session => {
                self.save(&rules, "gate.saved_session", |rule| self.grants.allow_for_session(rule))
            }
            Decision::Project => {
                self.save(&rules, "gate.saved", |rule| self.grants.allow_for_project(rule))
            }
            Decision::No => {
                return Err(Refusal(format!("The user refused the connection to {endpoint}")));
            }
        };
        self.ui.show_failure(saved);
        Ok(())
    }

    /// `message` is the key of what the user is told.
    fn save(
        &self,
        rules: &[String],
        message: &str,
        allow: impl Fn(&str) -> Result<()>,
    ) -> Result<()> {
        for rule in rules {
            allow(rule)?;
        }
        self.ui.notify("rule_added", t!(message, rules = rules.join(&text::separator())));
        Ok(())
    }

    fn refuse_unattended(&self, endpoint: &Endpoint, why: &Why) -> Admission {
        let refused = format!("The connection to {endpoint} was refused: nobody is there to ask");
        if let Why::Rule(rule) = why {
            let remedy = t!("why.rule", rule = rule);
            self.ui.notify("refused", t!("network.headless", host = endpoint, remedy = remedy));
            return Err(Refusal(format!("{refused}, as the rule {rule} demands")));
        }
        let flag = |rule: &String| format!("--allow {}", text::shell_word(rule));
        let flags =
            endpoint.rules_to_allow(self.visitor).iter().map(flag).collect::<Vec<_>>().join(" ");
        let remedy = t!("gate.allow_with", flags = flags);
        self.ui.notify("refused", t!("network.headless", host = endpoint, remedy = remedy));
        Err(Refusal(format!("{refused}. The user can allow it with {flags}")))
    }
}

#[async_trait(?Send)]
impl Gatekeeper for Guard {
    async fn admit(&self, endpoint: &Endpoint, name: Option<&Host>) -> Admission {
        let decided = self.ended.run_until_cancelled(self.decide(endpoint, name)).await;
        let Some(admission) = decided else { return Err(Refusal("The command has ended".into())) };
        admission.inspect_err(|refusal| self.note(refusal))
    }

    fn is_on_duty(&self) -> bool {
        !self.ended.is_cancelled()
    }

    fn screen(&self, endpoint: &Endpoint) -> Admission {
        let Verdict::Deny(rule) = endpoint.judge(&self.grants.rules(), self.visitor) else {
            return Ok(());
        };
        let refusal = self.denied(endpoint, &rule);
        self.note(&refusal);
        Err(refusal)
    }

    fn note(&self, refusal: &Refusal) {
        let mut notes = self.notes.borrow_mut();
        if notes.len() < MOST_NOTES && !notes.contains(refusal) {
            notes.push(refusal.clone());
        }
    }
}

/// Counts one connection as waiting, for as long as it lives.
struct Waiting<'a>(&'a watch::Sender<usize>);

impl<'a> Waiting<'a> {
    fn begin(waiting: &'a watch::Sender<usize>) -> Self {
        waiting.send_modify(|count| *count += 1);
        Self(waiting)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
